import { useState } from "react";
import { api, client } from "../api/client";
import { Confirm, formatBytes, plural } from "../ui";
import { isActive, on, refreshRuns, type Run } from "./queries";

const CHOICES = {
  run: {
    action: "Delete the run",
    help: "Its results, saved cutoffs and analyses go. Its uploads stay.",
  },
  inputs: {
    action: "Delete the raw inputs",
    help: "The uploads that no other run uses go. Its results stay.",
  },
  both: {
    action: "Delete both",
    help: "The run goes, and so do the uploads that no other run uses.",
  },
};
type Choice = keyof typeof CHOICES;

interface Props {
  run: Run;
  onClose: () => void;
  onGone?: () => void;
}

export function DeleteRun({ run, onClose, onGone }: Props) {
  const [choice, setChoice] = useState<Choice>("run");
  const { data: uploads = [] } = api.useQuery("get", "/api/runs/{run_id}/inputs", on(run.id), {
    enabled: !isActive(run),
    gcTime: 0,
  });
  const bytes = uploads.reduce((sum, { size }) => sum + size, 0);

  async function remove() {
    if (choice !== "run") await client.DELETE("/api/runs/{run_id}/inputs", on(run.id));
    if (choice !== "inputs") await client.DELETE("/api/runs/{run_id}", on(run.id));
    if (choice !== "inputs" && onGone) onGone();
    else await refreshRuns();
  }

  return (
    <Confirm
      title={`Delete ${run.name}?`}
      action={CHOICES[choice].action}
      onConfirm={remove}
      onClose={onClose}
    >
      {uploads.length > 0 ? (
        <fieldset className="stack tight" aria-label="What to delete">
          {(Object.keys(CHOICES) as Choice[]).map((name) => (
            <label key={name} className="choice">
              <input
                type="radio"
                name="what"
                checked={choice === name}
                onChange={() => setChoice(name)}
              />
              <span>
                <strong>{CHOICES[name].action}.</strong> {CHOICES[name].help}
              </span>
            </label>
          ))}
          <p>
            Only this run uses {plural(uploads.length, "upload")}, of {formatBytes(bytes)}.
          </p>
        </fieldset>
      ) : (
        <p>{CHOICES.run.help}</p>
      )}
      <p className="muted">This cannot be undone. Files picked on the server are never deleted.</p>
    </Confirm>
  );
}
