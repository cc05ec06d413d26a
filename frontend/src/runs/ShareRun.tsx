import { api, client } from "../api/client";
import { ApiError } from "../api/errors";
import { Button, Dialog, ErrorNotice, Form, TextField } from "../ui";
import { refreshRuns, type Run } from "./queries";

const READER = "/api/runs/{run_id}/shares/{user_name}";

export function ShareRun({ run, onClose }: { run: Run; onClose: () => void }) {
  const unshare = api.useMutation("delete", READER, { onSuccess: refreshRuns });
  const reader = (user_name: string) => ({ params: { path: { run_id: run.id, user_name } } });

  async function share({ name }: { name: string }) {
    // As a part of an address, these would lead somewhere else.
    if (/^\.*$|\//.test(name.trim())) {
      throw new ApiError(404, { cause: "This is not a user's name.", remedy: "Check the name." });
    }
    await client.PUT(READER, reader(name.trim()));
    await refreshRuns();
  }

  return (
    <Dialog title="Share this run" onClose={onClose}>
      <p className="muted">
        They can see it, move cutoffs and download results. They cannot change it, or get your
        uploads or genotypes.
      </p>
      {run.readers.length === 0 && <p>Only you can see this run.</p>}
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
