import { useQuery } from "@tanstack/react-query";
import { useCallback, useState } from "react";
import { create } from "zustand";
import { body, client } from "../api/client";
import { Button, Card, ErrorNotice, Loading, Notice, Page } from "../ui";
import { encodedTable, type LocalFile } from "../uploads/local";
import { DropZone } from "./DropZone";
import { useRunForm } from "./form";
import { byPath, localItem, showingHeads, storedItem } from "./items";
import { ServerFiles } from "./ServerFiles";
import { SheetGuide } from "./SheetGuide";
import type { Library } from "./SheetLibraries";
import { SheetQueue } from "./SheetQueue";
import "./intake.css";

/** A file on this machine, or a path on the server. */
type Sheet = LocalFile | { path: string; file?: undefined };

/** A dropped table becomes the sheet if there is none yet, or if it is the sheet saved again. */
function sheetAmong(files: LocalFile[], present?: Sheet) {
  const tables = files.filter(({ path }) => /^[^/]+\.(csv|tsv|txt|xlsx?)$/i.test(path));
  if (present) return tables.find(({ path }) => path === present.path) ?? present;
  return tables.length === 1 ? tables[0] : undefined;
}

async function readSheet(sheet: Sheet, dropped: LocalFile[]) {
  const files = byPath(dropped);
  const content = sheet.file && (await encodedTable(sheet.file));
  const answer = await showingHeads(files, (local) =>
    body(client.POST("/api/intake/sheet", { body: { path: sheet.path, content, local } })),
  );
  const libraries = answer.libraries.map(({ local, stored, ...library }): Library => ({
    ...library,
    items: [...local.map((entry) => localItem(entry, files)), ...stored.map(storedItem)],
  }));
  return { libraries, unused: answer.unused_columns };
}

/** Outside React, so that it is still there after a visit to another page. */
const useChoice = create<{ sheet?: Sheet; dropped: LocalFile[]; version: number }>(() => ({
  dropped: [],
  version: 0,
}));
const setChoice = useChoice.setState;
const clear = () => setChoice({ sheet: undefined, dropped: [] });

export function SheetPage() {
  const { can_browse } = useRunForm();
  const { sheet, dropped, version } = useChoice();
  const [isBrowsing, setBrowsing] = useState(false);
  const preview = useQuery({
    queryKey: ["sheet", version],
    queryFn: () => readSheet(sheet!, dropped),
    enabled: !!sheet,
    structuralSharing: false,
    gcTime: 0,
  });

  const setSheet = (next?: Sheet) => setChoice({ sheet: next, dropped, version: version + 1 });
  const addFiles = useCallback(async (dropping: Promise<LocalFile[]>) => {
    const files = await dropping;
    setChoice((old) => ({
      sheet: sheetAmong(files, old.sheet),
      dropped: [...old.dropped, ...files],
      version: old.version + 1,
    }));
  }, []);

  const invitation = sheet
    ? { title: "Drop the files or folders that it names, if the server lacks them" }
    : { title: "Drop a sample sheet here", help: "CSV or TSV, with a row for each library." };
  return (
    <Page title="Many libraries at once">
      <div className="columns">
        <div className="stack">
          <Card title="Sample sheet">
            {sheet && (
              <ul className="plain-list stored">
                <li>
                  <strong>{sheet.path}</strong>
                  <Button variant="quiet" onClick={() => setSheet(undefined)}>
                    Remove
                  </Button>
                </li>
              </ul>
            )}
            {!sheet && dropped.length > 0 && (
              <Notice tone="info">Now add the sheet itself, as one CSV or TSV file.</Notice>
            )}
            {preview.isFetching && <Loading>Finding its files…</Loading>}
            <ErrorNotice error={preview.error} />
            {sheet && !!preview.data?.unused.length && (
              <Notice tone="warning">
                These columns name no input or setting. A study keeps them as covariates, and by the
                runs they are not used: <strong>{preview.data.unused.join(", ")}</strong>.
              </Notice>
            )}
            <DropZone onFiles={addFiles} {...invitation}>
              {can_browse && !sheet && (
                <Button onClick={() => setBrowsing(true)}>Pick on the server</Button>
              )}
            </DropZone>
          </Card>
          {sheet && preview.data && (
            <SheetQueue
              key={version}
              name={sheet.path}
              libraries={preview.data.libraries}
              onQueued={clear}
            />
          )}
        </div>
        <SheetGuide />
      </div>
      {isBrowsing && (
        <ServerFiles
          single
          onPick={([path]) => setSheet({ path: path! })}
          onClose={() => setBrowsing(false)}
        />
      )}
    </Page>
  );
}
