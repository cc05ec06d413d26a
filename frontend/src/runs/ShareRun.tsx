import { api, client } from "../api/client";
import { ApiError } from "../api/errors";
import { ids, route } from "../api/subject";
import { Button, Dialog, ErrorNotice, Form, TextField } from "../ui";
import { refreshRuns, type RunOrStudy } from "./queries";

const RIGHTS = {
  run: "They can see it, move cutoffs and download results.",
  study:
    "They can see it with its donor table and each of its runs, move cutoffs and download results.",
};

export function ShareRun({ run, onClose }: { run: RunOrStudy; onClose: () => void }) {
  const path = route(run, "/shares/{user_name}");
  const studies = run.kind === "run" ? run.studies.filter(({ readers }) => readers.length) : [];
  const unshare = api.useMutation("delete", path, { onSuccess: refreshRuns });
  const reader = (user_name: string) => ({ params: { path: { ...ids(run), user_name } } });

  async function share({ name }: { name: string }) {
    // As a part of an address, these would lead somewhere else.
    if (/^\.*$|\//.test(name.trim())) {
      throw new ApiError(404, { cause: "This is not a user's name.", remedy: "Check the name." });
    }
    await client.PUT(path, reader(name.trim()));
    await refreshRuns();
  }

  return (
    <Dialog title={`Share this ${run.kind}`} onClose={onClose}>
      <p className="muted">
        {RIGHTS[run.kind]} They cannot change it, or get your uploads or genotypes.
      </p>
      {run.readers.length + studies.length === 0 && <p>Only you can see this {run.kind}.</p>}
      {studies.map(({ id, name, readers }) => (
        <p key={id}>
          Through the study {name}, it is shared with {readers.join(", ")}.
        </p>
      ))}
      {run.readers.length > 0 && (
        <ul className="plain-list stored" aria-label="Shared with">
          {run.readers.map((name) => (
            <li key={name}>
              <strong>{name}</strong>
              <Button
                variant="quiet"
                aria-label={`Stop sharing with ${name}`}
                onClick={() => unshare.mutate(reader(name))}
              >
                Stop sharing
              </Button>
            </li>
          ))}
        </ul>
      )}
      <ErrorNotice error={unshare.error} />
      <Form action="Share for reading" onSubmit={share}>
        <TextField label="User name" name="name" autoComplete="off" autoCapitalize="none" />
      </Form>
    </Dialog>
  );
}
