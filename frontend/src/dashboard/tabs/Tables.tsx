import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, body, client, queryClient, type Schemas } from "../../api/client";
import { about, ids, route } from "../../api/subject";
import { Button, Card, Confirm, ErrorNotice, Field, Loading } from "../../ui";
import type { Scope } from "../types";

type Kind = Schemas["TableView"]["kind"];

interface Props {
  scope: Pick<Scope, "subject" | "mine">;
  kind: Kind;
  label: string;
  help: string;
}

/** Reads the tables and the dashboard again, and with it all that it draws. */
export const refreshTables = () =>
  queryClient.invalidateQueries({
    predicate: ({ queryKey: [, path] }) => /_id\}\/(tables|dashboard)$/.test(String(path)),
  });

export function Upload({ scope: { subject, mine }, kind, label, help }: Props) {
  const tables = api.useQuery("get", route(subject, "/tables"), about(subject));
  // A study takes only cell types, and the server refuses any other kind.
  const table = route(subject, "/tables/{kind}") as "/api/runs/{run_id}/tables/{kind}";
  const path = { ...ids(subject), kind };
  const onSuccess = refreshTables;
  const add = useMutation({
    mutationFn: (file: File) =>
      body(
        client.PUT(table, {
          params: { path, query: { file: file.name } },
          headers: { "Content-Type": "application/octet-stream" },
          body: "",
          bodySerializer: () => file,
        }),
      ),
    onSuccess,
  });
  const remove = api.useMutation("delete", table, { onSuccess });
  const added = tables.data?.filter((each) => each.kind === kind) ?? [];
  const [replacement, setReplacement] = useState<File>();
  const choose = (file: File) =>
    kind !== "calls" && added.length ? setReplacement(file) : add.mutate(file);
  return (
    <div className="stack tight">
      <Field label={label} help={mine ? help : `Only the ${subject.kind}'s owner can add a table.`}>
        {(field) => (
          <input
            {...field}
            type="file"
            disabled={!mine || add.isPending}
            onChange={({ target }) => {
              if (target.files?.[0]) choose(target.files[0]);
              target.value = ""; // so that a mended file can be chosen again
            }}
          />
        )}
      </Field>
      {add.isPending && <Loading>Reading {add.variables.name}…</Loading>}
      {added.map(({ file, summary }) => (
        <div key={file} className="added-table">
          <p className="small" role="status">
            <strong>{file}</strong>: {summary}
            {add.data?.file === file && add.data.replaced && ` It replaced ${add.data.replaced}.`}
          </p>
          {mine && (
            <Button
              variant="quiet"
              aria-label={`Remove ${file}`}
              onClick={() => remove.mutate({ params: { path, query: { file } } })}
            >
              Remove
            </Button>
          )}
        </div>
      ))}
      <ErrorNotice error={add.error ?? remove.error ?? tables.error} />
      {replacement && (
        <Confirm
          title={`Replace ${added[0]?.file}?`}
          action="Replace"
          onConfirm={async () => add.mutate(replacement)}
          onClose={() => setReplacement(undefined)}
        >
          <p>
            A {subject.kind} has one table of {label.toLowerCase()}. {replacement.name} will take
            its place.
          </p>
        </Confirm>
      )}
    </div>
  );
}

export function LabelTables({ scope }: { scope: Scope }) {
  return (
    <Card title="Your cell types and conditions" help="CSV or TSV. They are kept with the run.">
      <div className="halves">
        <Upload
          scope={scope}
          kind="cell_types"
          label="Cell types"
          help="A column of barcodes and one headed cell_type, as in Seurat's or scanpy's metadata."
        />
        {scope.dashboard.donors.length > 0 && (
          <Upload
            scope={scope}
            kind="conditions"
            label="Conditions"
            help="A column of donors and one of conditions, such as healthy and disease."
          />
        )}
      </div>
    </Card>
  );
}

export function OtherTools({ scope }: { scope: Scope }) {
  return (
    <Card title="Compare with another tool">
      <Upload
        scope={scope}
        kind="calls"
        label="Its calls"
        help="ambimux's summary.txt, vireo's donor_ids.tsv, demuxlet's .best, freemuxlet's .clust1.samples.gz or souporcell's clusters.tsv."
      />
    </Card>
  );
}
