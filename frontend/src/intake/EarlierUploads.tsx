import { useState } from "react";
import type { Schemas } from "../api/client";
import { Button, Dialog, formatBytes, toggled } from "../ui";
import { UploadName } from "../uploads/UploadName";

interface Props {
  uploads: Schemas["FileView"][];
  onPick: (ids: string[]) => void;
  onClose: () => void;
}

export function EarlierUploads({ uploads, onPick, onClose }: Props) {
  const [ticked, setTicked] = useState<string[]>([]);
  return (
    <Dialog title="Earlier uploads" onClose={onClose} wide>
      <ul className="plain-list stored picker">
        {uploads.map((file) => (
          <li key={file.id}>
            <label className="choice">
              <input
                type="checkbox"
                checked={ticked.includes(file.id)}
                onChange={() => setTicked(toggled(ticked, file.id))}
              />
              <UploadName file={file} />
            </label>
            <span className="number muted small">{formatBytes(file.size)}</span>
          </li>
        ))}
      </ul>
      <div className="row end">
        <Button
          variant="primary"
          disabled={ticked.length === 0}
          onClick={() => {
            onPick(ticked);
            onClose();
          }}
        >
          Add the ticked files
        </Button>
      </div>
    </Dialog>
  );
}
