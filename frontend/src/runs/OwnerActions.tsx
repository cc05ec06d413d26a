import { useState } from "react";
import { useNavigate } from "react-router";
import { useSession } from "../account/session";
import { client } from "../api/client";
import { about, route } from "../api/subject";
import { Button, Dialog, Form, TextField } from "../ui";
import { DeleteRun } from "./DeleteRun";
import { refreshRuns, type RunOrStudy } from "./queries";
import { ShareRun } from "./ShareRun";

function Rename({ run, onClose }: { run: RunOrStudy; onClose: () => void }) {
  async function rename(body: { name: string }) {
    await client.PATCH(route(run, ""), { ...about(run), body });
    await refreshRuns();
    onClose();
  }
  return (
    <Dialog title={`Rename this ${run.kind}`} onClose={onClose}>
      <Form action="Save the name" onSubmit={rename}>
        <TextField label="Name" name="name" defaultValue={run.name} maxLength={200} />
      </Form>
    </Dialog>
  );
}

export function OwnerActions({ subject }: { subject: RunOrStudy }) {
  const [open, setOpen] = useState<"share" | "rename" | "delete">();
  const hasAccounts = useSession().data?.passwords;
  const navigate = useNavigate();
  const dialog = { run: subject, onClose: () => setOpen(undefined) };
  const list = subject.kind === "run" ? "/runs" : "/studies";
  return (
    <>
      {hasAccounts && <Button onClick={() => setOpen("share")}>Share</Button>}
      <Button onClick={() => setOpen("rename")}>Rename</Button>
      <Button onClick={() => setOpen("delete")}>Delete</Button>
      {open === "share" && <ShareRun {...dialog} />}
      {open === "rename" && <Rename {...dialog} />}
      {open === "delete" && <DeleteRun {...dialog} onGone={() => navigate(list)} />}
    </>
  );
}
