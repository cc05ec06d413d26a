import { api, type Schemas } from "../api/client";
import { Badge, formatPercent, formatTime, plural } from "../ui";

const RUNS_NAMED = 3;

export type StoredFile = Schemas["FileView"];

export const titleOf = (file: StoredFile) => file.label ?? file.name;

function usedBy(names: string[]) {
  if (names.length === 0) return "used by no run";
  const more = names.length - RUNS_NAMED;
  return `used by ${names.slice(0, RUNS_NAMED).join(", ")}${more > 0 ? ` and ${plural(more, "other run")}` : ""}`;
}

/** An upload, with all that tells it from another: pipelines give every library's files one name. */
export function UploadName({ file }: { file: StoredFile }) {
  const { data: runs } = api.useQuery("get", "/api/runs");
  const users = runs?.filter((run) => run.inputs.some((input) => input.file_id === file.id));
  const facts = [
    file.label && file.name,
    formatTime(file.created_at),
    users && usedBy(users.map((run) => run.name)),
  ];
  return (
    <span className="upload-name">
      <strong>{titleOf(file)}</strong>{" "}
      {!file.complete && (
        <Badge tone="warning">{formatPercent(file.received / file.size)} sent</Badge>
      )}
      <span className="muted small">{facts.filter(Boolean).join(" · ")}</span>
    </span>
  );
}
