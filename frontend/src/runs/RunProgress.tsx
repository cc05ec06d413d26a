import { Link } from "react-router";
import { api } from "../api/client";
import { about, route } from "../api/subject";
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
import { isActive, refreshRuns, type RunOrStudy } from "./queries";
import { activityOf, StateBadge } from "./status";

function Stages({ run }: { run: RunOrStudy }) {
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

/** Where a run's files or settings can be changed. */
function mendingOf(run: RunOrStudy) {
  if (run.kind === "study") return undefined;
  if (run.origin === "refit") return `/runs/${run.id}/refit`;
  return run.origin === "files" && `/new?like=${run.id}`;
}

/** A run or study that is not done: its stages, its place in the queue, or why it stopped. */
export function RunProgress({ run, activity }: { run: RunOrStudy; activity?: string | false }) {
  const cancel = api.useMutation("post", route(run, "/cancel"), { onSettled: refreshRuns });
  const retry = api.useMutation("post", route(run, "/retry"), { onSettled: refreshRuns });
  const { error } = run;
  const mending = mendingOf(run);
  const awaited = run.kind === "study" ? [run, ...run.libraries] : [run];
  return (
    <Card
      title="Progress"
      help={isActive(run) && `The ${run.kind} goes on if you close this page.`}
      actions={<StateBadge run={run} />}
    >
      <Stages run={run} />
      {isActive(run) && <Loading>{activity || activityOf(run)}</Loading>}
      {awaited.some(({ progress }) => progress.no_worker) && <NoWorker />}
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
              detail < 2 && (isActive(run) ? cancel : retry).mutate(about(run))
            }
          >
            {isActive(run) ? `Cancel the ${run.kind}` : "Retry"}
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
