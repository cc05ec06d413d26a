import { Button, Notice } from "../ui";
import type { Draft } from "./useDraft";

export function KeptNotice({ draft }: { draft: Draft }) {
  if (!draft.wasKept) return null;
  return (
    <Notice tone="info">
      <div className="row">
        <p>This is the form as you left it.</p>
        <Button onClick={draft.startOver}>Start over</Button>
      </div>
    </Notice>
  );
}
