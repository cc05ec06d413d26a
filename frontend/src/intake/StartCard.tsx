import type { ReactNode } from "react";
import { useLocation, useNavigate } from "react-router";
import type { Schemas } from "../api/client";
import { Card, ErrorNotice, TextField, useSoleMutation } from "../ui";
import { startTransfer, type UploadIds } from "../uploads/transfers";
import { filesToSend, idsByRole } from "./items";
import { dropDraft, noteUpload } from "./keptDrafts";
import { SettingFields } from "./SettingFields";
import type { Draft } from "./useDraft";

interface Props {
  draft: Draft;
  suggestedName: string;
  create: (run: Schemas["NewRun"]) => Promise<{ id: string }>;
  /** The submit buttons, and what goes with them. */
  children: ReactNode;
}

/** The run's name and advanced settings. Submitting sends the files, and then makes the run. */
export function StartCard({ draft, suggestedName, create, children }: Props) {
  const navigate = useNavigate();
  const { pathname, search } = useLocation();
  async function start(name: string) {
    const finish = async (sent?: UploadIds) => {
      const inputs = idsByRole(draft.items, sent);
      const run = await create({ name: name || null, inputs, settings: draft.values });
      dropDraft(draft.id);
      return `/runs/${run.id}`;
    };
    const local = filesToSend(draft.items);
    if (local.length === 0) return navigate(await finish());
    const upload = await startTransfer(name || local[0]!.path, local, finish);
    noteUpload(draft.id, upload);
    return navigate(upload, { state: { form: pathname + search } });
  }
  const starting = useSoleMutation({ mutationFn: start }, { once: true });
  const elsewhere = draft.donors?.length === 0 ? ["donors", "pool_size"] : ["donors"];
  const advanced = draft.settings.filter(({ name }) => !elsewhere.includes(name));
  const changed = advanced.filter(
    ({ name, initial }) => (draft.typed[name] || initial) !== initial,
  );
  const fallback = suggestedName.slice(-200);

  return (
    <Card title="Start">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          starting.mutate(draft.name.trim() || fallback);
        }}
      >
        <TextField
          label="Name of the run"
          value={draft.name}
          onChange={(event) => draft.setName(event.target.value)}
          required={false}
          maxLength={200}
          placeholder={fallback}
          autoComplete="off"
        />
        {/* A folded field cannot show why it is refused. */}
        <details onInvalidCapture={({ currentTarget }) => (currentTarget.open = true)}>
          <summary>
            Advanced settings
            {changed.length > 0 && (
              <span className="muted">
                {" "}
                ({changed.map(({ name, title }) => `${title}: ${draft.typed[name]}`).join(", ")})
              </span>
            )}
          </summary>
          <SettingFields settings={advanced} typed={draft.typed} onChange={draft.setTyped} />
        </details>
        <ErrorNotice error={starting.error} />
        {children}
      </form>
    </Card>
  );
}
