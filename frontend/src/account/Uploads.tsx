import { useState } from "react";
import { client } from "../api/client";
import { refreshRuns } from "../runs/queries";
import { Button, Card, Confirm, Dialog, Form, formatBytes, TextField } from "../ui";
import { titleOf, UploadName, type StoredFile } from "../uploads/UploadName";

interface Props {
  file: StoredFile;
  onClose: () => void;
}

const on = (file: StoredFile) => ({ params: { path: { file_id: file.id } } });

function RenameUpload({ file, onClose }: Props) {
  async function rename({ name }: { name: string }) {
    const label = name.trim() === file.name ? null : name.trim() || null;
    await client.PATCH("/api/files/{file_id}", { ...on(file), body: { label } });
    await refreshRuns();
    onClose();
  }
  return (
    <Dialog title="Rename this upload" onClose={onClose}>
      <Form action="Save the name" onSubmit={rename}>
        <TextField
          label="Name"
          name="name"
          help={`Runs and sample sheets still find it as ${file.name}. Leave the box empty to go back to that name.`}
          defaultValue={titleOf(file)}
          required={false}
          maxLength={200}
        />
      </Form>
    </Dialog>
  );
}

function DeleteUpload({ file, onClose }: Props) {
  async function remove() {
    await client.DELETE("/api/files/{file_id}", on(file));
    await refreshRuns();
  }
  return (
    <Confirm
      title="Delete this upload?"
      action="Delete the upload"
      onConfirm={remove}
      onClose={onClose}
    >
      <UploadName file={file} />
      <p>Results stay, but a new run or fit that needs it means uploading it again.</p>
    </Confirm>
  );
}

export function Uploads({ files }: { files: StoredFile[] }) {
  const [open, setOpen] = useState<{ action: "Rename" | "Delete"; file: StoredFile }>();
  const close = () => setOpen(undefined);
  return (
    <Card title="Uploads" help="A finished run keeps its results when its uploads are deleted.">
      {files.length === 0 && <p className="muted">You have no uploads.</p>}
      <ul className="plain-list stored">
        {files.map((file) => (
          <li key={file.id}>
            <UploadName file={file} />
            <span className="number">{formatBytes(file.size)}</span>
            {(["Rename", "Delete"] as const).map((action) => (
              <Button
                key={action}
                variant="quiet"
                aria-label={`${action} ${titleOf(file)}`}
                onClick={() => setOpen({ action, file })}
              >
                {action}
              </Button>
            ))}
          </li>
        ))}
      </ul>
      {open?.action === "Rename" && <RenameUpload file={open.file} onClose={close} />}
      {open?.action === "Delete" && <DeleteUpload file={open.file} onClose={close} />}
    </Card>
  );
}
