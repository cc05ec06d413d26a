import { useCallback, useState } from "react";
import { useNavigate } from "react-router";
import { client } from "../api/client";
import { Button, Card, ErrorNotice, formatBytes, Notice, plural, useSoleMutation } from "../ui";
import { startTransfer, type UploadIds } from "../uploads/transfers";
import { bytesToSend, filesToSend, idsByRole } from "./items";
import { SheetLibraries, type Library, type Outcome } from "./SheetLibraries";

interface Props {
  name: string;
  libraries: Library[];
  /** Called once the runs exist, or their upload has begun. */
  onQueued: () => void;
}

/** The libraries are checked one at a time, and then queued together. */
export function SheetQueue({ name, libraries, onQueued }: Props) {
  const navigate = useNavigate();
  const [outcomes, setOutcomes] = useState(new Map<Library, Outcome>());
  const onChecked = useCallback(
    (library: Library, outcome: Outcome) =>
      setOutcomes((old) => new Map(old).set(library, outcome)),
    [],
  );
  const next = libraries.find((one) => one.problems.length === 0 && !outcomes.has(one));
  const isFaulty = libraries.some((one) => one.problems.length || outcomes.get(one) === "refused");
  const isUnchecked = !isFaulty && libraries.some((one) => outcomes.get(one) !== "passed");
  const items = libraries.flatMap((library) => library.items);
  const local = filesToSend(items);

  async function finish(sent?: UploadIds) {
    const runs = libraries.map((library) => ({
      name: library.name,
      settings: library.settings,
      inputs: idsByRole(library.items, sent),
    }));
    await client.POST("/api/intake/runs", { body: runs });
    return "/runs";
  }
  async function start() {
    const address = await (local.length > 0 ? startTransfer(name, local, finish) : finish());
    await navigate(address, { state: { form: "/new/sheet" } });
    onQueued();
  }
  const queuing = useSoleMutation({ mutationFn: start }, { once: true });
  const queue = { disabled: isFaulty || queuing.isPending, onClick: () => queuing.mutate() };

  return (
    <Card title="Libraries">
      <SheetLibraries libraries={libraries} next={next} onChecked={onChecked} />
      {isFaulty && (
        <Notice tone="warning">Nothing is queued until every library is in order.</Notice>
      )}
      <ErrorNotice error={queuing.error} />
      <div className="row">
        <Button variant="primary" {...queue} disabled={queue.disabled || isUnchecked}>
          {local.length > 0 ? `Upload ${formatBytes(bytesToSend(items))} and queue` : "Queue"}{" "}
          {plural(libraries.length, "run")}
        </Button>
        {isUnchecked && (
          <Button variant="quiet" {...queue}>
            Skip the checks
          </Button>
        )}
      </div>
    </Card>
  );
}
