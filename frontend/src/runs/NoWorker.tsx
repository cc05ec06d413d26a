import { Notice } from "../ui";

export function NoWorker() {
  return (
    <Notice tone="warning">
      No worker is running, or none can be reached. This goes on by itself when one is back. If it
      lasts, tell whoever runs the server.
    </Notice>
  );
}
