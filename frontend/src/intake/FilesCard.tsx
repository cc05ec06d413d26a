import { useMutation } from "@tanstack/react-query";
import { useCallback, useState, type Dispatch, type SetStateAction } from "react";
import { api } from "../api/client";
import {
  Badge,
  Button,
  Card,
  ErrorNotice,
  formatBytes,
  formatPercent,
  Loading,
  Notice,
  plural,
} from "../ui";
import type { LocalFile } from "../uploads/local";
import { fitted, joined } from "./adding";
import { DropZone } from "./DropZone";
import { EarlierUploads } from "./EarlierUploads";
import { useRunForm, type Role } from "./form";
import { InputOrigin } from "./InputOrigin";
import { identifyLocal, identifyStored, inRole, type Found, type Item } from "./items";
import { ServerFiles } from "./ServerFiles";

interface Props {
  items: Item[];
  setItems: Dispatch<SetStateAction<Item[]>>;
  roles: Role[];
  help: string;
}

const INVITATION = {
  title: "Drop files or a whole folder here",
  help: "From a Cell Ranger, ARC or STARsolo folder, only what the run needs is taken.",
};

function Whereabouts({ item }: { item: Item }) {
  if (!item.role) return "left out until you give it a role";
  if (item.isAwaited) return <Badge tone="warning">add it again</Badge>;
  return item.local.length > 0 ? (
    "on this computer, to be uploaded"
  ) : (
    <InputOrigin id={item.ids[0]!} />
  );
}

function ItemRow({ item, roles, setItems }: { item: Item } & Pick<Props, "roles" | "setItems">) {
  const setRole = (role: string | null) =>
    setItems((all) => all.map((other) => (other === item ? { ...item, role } : other)));
  return (
    <li>
      <div>
        <strong>{item.name}</strong>
        <p className="muted small">
          {item.size !== undefined && `${formatBytes(item.size)}, `}
          <Whereabouts item={item} />
        </p>
      </div>
      <select
        aria-label={`Role of ${item.name}`}
        value={item.role ?? ""}
        onChange={(event) => setRole(event.target.value || null)}
      >
        <option value="">Not used</option>
        {roles.map(({ name, title, description }) => (
          <option key={name} value={name} title={description}>
            {title}
          </option>
        ))}
      </select>
      <Button
        variant="quiet"
        aria-label={`Remove ${item.name}`}
        onClick={() => setItems((all) => all.filter((other) => other !== item))}
      >
        Remove
      </Button>
    </li>
  );
}

export function FilesCard({ items, setItems, roles, help }: Props) {
  const { can_browse } = useRunForm();
  const { data: files = [] } = api.useQuery("get", "/api/files");
  const uploads = files.filter((file) => file.complete && !file.in_place);
  const [picker, setPicker] = useState<"server" | "earlier">();
  const vcfs = inRole(items, "vcf").length;
  const close = () => setPicker(undefined);

  const { mutate: add, ...adding } = useMutation({
    mutationFn: async (finding: Promise<Found>) => fitted(await finding, items, roles),
    onSuccess: (found) => setItems((all) => joined(all, found.items)),
  });
  const addLocal = useCallback(
    (local: Promise<LocalFile[]>) => add(local.then(identifyLocal)),
    [add],
  );

  return (
    <Card title="Files" help={help}>
      {files
        .filter((file) => !file.complete && file.received > 0)
        .map(({ id, name, received, size }) => (
          <Notice key={id} tone="info">
            <strong>{name}</strong> is {formatPercent(received / size)} uploaded. Add it again, and
            it goes on from there.
          </Notice>
        ))}
      {items.length > 0 && (
        <ul className="plain-list stored" aria-label="Inputs">
          {items.map((item) => (
            <ItemRow key={item.key} item={item} roles={roles} setItems={setItems} />
          ))}
        </ul>
      )}
      {adding.isPending && <Loading>Looking at the files…</Loading>}
      {adding.data?.items.length === 0 && (
        <Notice tone="warning">Nothing that a run can use was found there.</Notice>
      )}
      {adding.data?.ambiguous && (
        <Notice tone="warning">
          Several files fit one role, so they may come from different libraries. Give a role only to
          those of one library: files that share a role are merged.
        </Notice>
      )}
      {vcfs > 1 && (
        <Notice tone="warning">
          These {vcfs} VCFs are merged, and samples of one name count as one donor. That is right
          for a file per chromosome or per donor, and wrong for another pool's VCF.
        </Notice>
      )}
      {!!adding.data?.passed_over && (
        <p className="muted small">
          Not needed, and left out: {plural(adding.data.passed_over, "other file")}.
        </p>
      )}
      <ErrorNotice error={adding.error} />
      <DropZone
        onFiles={addLocal}
        {...(items.length > 0 ? { title: "Drop more here" } : INVITATION)}
      >
        {can_browse && <Button onClick={() => setPicker("server")}>Pick on the server</Button>}
        {uploads.length > 0 && (
          <Button onClick={() => setPicker("earlier")}>Use an earlier upload</Button>
        )}
      </DropZone>
      {picker === "server" && (
        <ServerFiles onPick={(paths) => add(identifyStored({ paths }))} onClose={close} />
      )}
      {picker === "earlier" && (
        <EarlierUploads
          uploads={uploads}
          onPick={(ids) => add(identifyStored({ ids }))}
          onClose={close}
        />
      )}
    </Card>
  );
}
