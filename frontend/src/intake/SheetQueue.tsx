import { useCallback, useState } from "react";
import { useNavigate } from "react-router";
import { body, client } from "../api/client";
import { pageOf } from "../api/subject";
import { DonorTableField, useDonorTable } from "../studies/DonorTableField";
import {
  Button,
  Card,
  ErrorNotice,
  formatBytes,
  Notice,
  plural,
  TextField,
  useSoleMutation,
} from "../ui";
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
  const toRun = libraries.filter((one) => !one.run_id);
  const next = toRun.find((one) => one.problems.length === 0 && !outcomes.has(one));
  const isFaulty = libraries.some((one) => one.problems.length || outcomes.get(one) === "refused");
  const isUnchecked = !isFaulty && toRun.some((one) => outcomes.get(one) !== "passed");
  const items = libraries.flatMap((library) => library.items);
  const local = filesToSend(items);
  const [isStudy, setIsStudy] = useState(libraries.length > 1 || !toRun.length);
  const [studyName, setStudyName] = useState(name.replace(/^.*\/|\.\w+$/g, ""));
  const donorTable = useDonorTable();

  async function finish(sent?: UploadIds) {
    const runOf = (one: Library) => ({
      name: one.name,
      settings: one.settings,
      inputs: idsByRole(one.items, sent),
    });
    if (!isStudy) {
      await client.POST("/api/intake/runs", { body: toRun.map(runOf) });
      return "/runs";
    }
    const study = {
      name: studyName,
      libraries: libraries.map((one) => ({
        ...runOf(one),
        run_id: one.run_id,
        expected: one.expected,
        covariates: one.covariates,
      })),
      donor_table: donorTable.data?.given,
    };
    return pageOf(await body(client.POST("/api/studies", { body: study })));
  }
  async function start() {
    const address = await (local.length > 0 ? startTransfer(name, local, finish) : finish());
    await navigate(address, { state: { form: "/new/sheet" } });
    onQueued();
  }
  const queuing = useSoleMutation({ mutationFn: start }, { once: true });
  const isIncomplete = isStudy ? !studyName.trim() || donorTable.isUnusable : !toRun.length;
  const queue = {
    disabled: isFaulty || isIncomplete || queuing.isPending,
    onClick: () => queuing.mutate(),
  };

  return (
    <Card title="Libraries">
      <SheetLibraries libraries={libraries} next={next} onChecked={onChecked} />
      {isFaulty && (
        <Notice tone="warning">Nothing is queued until every library is in order.</Notice>
      )}
      <label className="choice">
        <input type="checkbox" checked={isStudy} onChange={() => setIsStudy(!isStudy)} />
        Make a study of them
      </label>
      {isStudy && (
        <>
          <TextField
            label="Name of the study"
            maxLength={200}
            value={studyName}
            onChange={(event) => setStudyName(event.target.value)}
          />
          <DonorTableField reading={donorTable} />
        </>
      )}
      <ErrorNotice error={queuing.error} />
      <div className="row">
        <Button variant="primary" {...queue} disabled={queue.disabled || isUnchecked}>
          {local.length > 0 ? `Upload ${formatBytes(bytesToSend(items))} and queue` : "Queue"}{" "}
          {toRun.length ? plural(toRun.length, "run") : "the study"}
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
