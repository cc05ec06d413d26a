import { useIsServerAway } from "../api/connection";
import { Button, Card, ErrorNotice, formatBytes, formatDuration, ToneIcon } from "../ui";
import { bytesLeft, discardTransfer, resumeTransfer, type Transfer } from "./transfers";

function paceOf(transfer: Transfer, isServerAway: boolean) {
  const { stopper, bytesPerSecond } = transfer;
  const left = bytesLeft(transfer);
  if (!stopper) return "Paused.";
  if (isServerAway) return "Waiting for the server. The upload goes on when it is back.";
  if (bytesPerSecond === undefined || left === 0) return "";
  if (bytesPerSecond === 0) return "Nothing is getting through.";
  return `${formatBytes(bytesPerSecond)}/s, about ${formatDuration(left / bytesPerSecond)} left.`;
}

export function TransferCard({ transfer }: { transfer: Transfer }) {
  const { files, sent, stopper } = transfer;
  const isServerAway = useIsServerAway();
  return (
    <Card
      title={`Uploading ${transfer.name}`}
      help="Keep this tab open; the work starts when the files are in. If the tab closes, add the same files again and the upload goes on where it stopped."
    >
      <ol className="plain-list stages">
        {files.map(({ path, file }, index) => (
          <li key={index}>
            {sent[index] === file.size ? (
              <ToneIcon tone="fine" label="Sent" />
            ) : (
              <ToneIcon tone="neutral" label="Not yet sent" />
            )}
            <span>{path}</span>
            <progress aria-label={path} value={sent[index]} max={file.size} />
            <span className="number muted small">
              {formatBytes(sent[index]!)} of {formatBytes(file.size)}
            </span>
          </li>
        ))}
      </ol>
      <ErrorNotice error={transfer.error} />
      <div className="row">
        <Button onClick={() => (stopper ? stopper.abort() : resumeTransfer(transfer))}>
          {stopper ? "Pause" : "Resume"}
        </Button>
        {!stopper && <Button onClick={() => discardTransfer(transfer)}>Give up</Button>}
        <span className="muted">{paceOf(transfer, isServerAway)}</span>
      </div>
    </Card>
  );
}
