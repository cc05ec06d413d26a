import { useState } from "react";
import { api, client } from "../api/client";
import { about, ids, route } from "../api/subject";
import { Confirm, Dialog, formatBytes, Notice, plural } from "../ui";
import { isActive, refreshRuns, type RunOrStudy } from "./queries";

interface Choice {
  action: string;
  help: string;
  itself?: boolean;
  runs?: boolean;
  uploads?: boolean;
}

const CHOICES: Record<RunOrStudy["kind"], Choice[]> = {
  run: [
    {
      action: "Delete the run",
      help: "Its results, saved cutoffs and analyses go. Its uploads stay.",
      itself: true,
    },
    {
      action: "Delete the raw inputs",
      help: "The uploads that no other run uses go. Its results stay.",
      uploads: true,
    },
    {
      action: "Delete both",
      help: "The run goes, and so do the uploads that no other run uses.",
      itself: true,
      uploads: true,
    },
  ],
  study: [
    {
      action: "Delete the study",
      help: "Its audit, clusters, donor table and saved cutoffs go. Its runs stay.",
      itself: true,
    },
    {
      action: "Delete it with its runs",
      help: "The runs that are in no other study go too. Their uploads stay.",
      itself: true,
      runs: true,
    },
    {
      action: "Delete the raw inputs",
      help: "The uploads that only its runs use go. All results stay, but a later change to the study will lack those reads and genotypes.",
      uploads: true,
    },
    {
      action: "Delete everything",
      help: "The study goes, with the runs and uploads that nothing else uses.",
      itself: true,
      runs: true,
      uploads: true,
    },
  ],
};

interface Props {
  run: RunOrStudy;
  onClose: () => void;
  onGone?: () => void;
}

export function DeleteRun({ run, onClose, onGone }: Props) {
  const [picked, setPicked] = useState<Choice>();
  const { data: uploads = [] } = api.useQuery("get", route(run, "/inputs"), about(run), {
    enabled: !isActive(run),
    gcTime: 0,
  });
  const bytes = uploads.reduce((sum, { size }) => sum + size, 0);
  const studies = run.kind === "run" ? run.studies.map(({ name }) => name) : [];
  const choices = CHOICES[run.kind].filter(
    (each) => !(each.uploads && !uploads.length) && !(each.itself && studies.length),
  );
  const choice = picked ?? choices[0];
  const title = `Delete ${run.name}?`;
  const needed = studies.length > 0 && (
    <Notice tone="info">
      This run is a library of {studies.join(" and ")}. To delete it, first take it out there.
    </Notice>
  );
  if (!choice) return <Dialog {...{ title, onClose }}>{needed}</Dialog>;

  async function remove({ itself, runs, uploads: withUploads }: Choice) {
    if (withUploads) await client.DELETE(route(run, "/inputs"), about(run));
    const params = { path: ids(run), query: { with_runs: runs } };
    if (runs) await client.DELETE("/api/studies/{study_id}", { params });
    else if (itself) await client.DELETE(route(run, ""), about(run));
    if (itself && onGone) onGone();
    else await refreshRuns();
  }

  return (
    <Confirm {...{ title, onClose }} action={choice.action} onConfirm={() => remove(choice)}>
      {needed}
      {choices.length > 1 ? (
        <fieldset className="stack tight" aria-label="What to delete">
          {choices.map((each) => (
            <label key={each.action} className="choice">
              <input
                type="radio"
                name="what"
                checked={each === choice}
                onChange={() => setPicked(each)}
              />
              <span>
                <strong>{each.action}.</strong> {each.help}
              </span>
            </label>
          ))}
        </fieldset>
      ) : (
        <p>{choice.help}</p>
      )}
      {uploads.length > 0 && (
        <p>
          Only this {run.kind} uses {plural(uploads.length, "upload")}, of {formatBytes(bytes)}.
        </p>
      )}
      <p className="muted">This cannot be undone. Files picked on the server are never deleted.</p>
    </Confirm>
  );
}
