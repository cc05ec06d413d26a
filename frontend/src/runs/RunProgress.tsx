import { Link } from "react-router";
import { api } from "../api/client";
import {
  Button,
  Card,
  ErrorNotice,
  FindingNotice,
  refusalOf,
  formatPercent,
  Loading,
  ToneIcon,
} from "../ui";
import { NoWorker } from "./NoWorker";
import { isActive, on, refreshRuns, type Run } from "./queries";
import { activityOf, StateBadge } from "./status";

function Stages({ run }: { run: Run }) {
  const stages = run.progress.stages ?? [];
  const lastTone = run.state === "failed" ? "refusal" : "neutral";
  if (stages.length === 0) return null;
  return (
    <ol className="plain-list stages" aria-label="Stages">
      {stages.map(({ name, done }) => (
        <li key={name}>
          {done < 1 ? (
            <ToneIcon tone={lastTone} label="Not finished" />
          ) : (
            <ToneIcon tone="fine" label="Finished" />
          )}
          <span>{name}</span>
          <progress aria-label={name} value={done} />
          <span className="number muted small">{formatPercent(done)}</span>
        </li>
      ))}
    </ol>
  );
}

/** A run that is not done: its stages, its place in the queue, or why it stopped. */
export function RunProgress({ run }: { run: Run }) {
  const cancel = api.useMutation("post", "/api/runs/{run_id}/cancel", { onSettled: refreshRuns });
  const retry = api.useMutation("post", "/api/runs/{run_id}/retry", { onSettled: refreshRuns });
  const { error } = run;
  const mending =
    run.origin === "refit"
      ? `/runs/${run.id}/refit`
      : run.origin === "files" && `/new?like=${run.id}`;
  return (
    <Card
      title="Progress"
      help={isActive(run) && "The run goes on if you close this page."}
      actions={<StateBadge run={run} />}
    >
      <Stages run={run} />
      {isActive(run) && <Loading>{activityOf(run)}</Loading>}
      {run.progress.no_worker && <NoWorker />}
      {error && (
        <div role="alert">
          <FindingNotice finding={refusalOf(error)} />
        </div>
      )}
      <ErrorNotice error={cancel.error ?? retry.error} />
      {run.mine && (
        <div className="row">
          {/* The second half of a double click would undo the first. */}
          <Button
            onClick={({ detail }) =>
              detail < 2 && (isActive(run) ? cancel : retry).mutate(on(run.id))
            }
          >
            {isActive(run) ? "Cancel the run" : "Retry"}
          </Button>
          {!isActive(run) && mending && (
            <Link className="button" to={mending}>
              Change files or settings
            </Link>
          )}
        </div>
      )}
    </Card>
  );
}
