/** A run's state in words. */

import { Badge, formatDuration, formatPercent, formatTime, type Tone } from "../ui";
import type { Run, RunOrStudy } from "./queries";

const STATES: Record<Run["state"], [Tone, string]> = {
  queued: ["neutral", "Queued"],
  running: ["info", "Running"],
  done: ["fine", "Done"],
  failed: ["refusal", "Failed"],
  cancelled: ["neutral", "Cancelled"],
};

export function StateBadge({ run }: { run: Pick<Run, "state"> }) {
  const [tone, label] = STATES[run.state];
  return <Badge tone={tone}>{label}</Badge>;
}

/** What an unfinished run is waiting for, doing, or stopped by. */
export function activityOf({ state, error, progress }: Pick<Run, "state" | "error" | "progress">) {
  const { queue_position: position, seconds_left: left, stages = [] } = progress;
  if (state === "failed") return [error?.file, error?.cause].filter(Boolean).join(": ");
  if (state === "cancelled") return "Stopped before its end";
  if (position) return position === 1 ? "Next in the queue" : `Number ${position} in the queue`;
  const stage = stages.at(-1);
  if (!stage) return "Starting";
  const timeLeft = left ? `, about ${formatDuration(left)} left in this stage` : "";
  return `${stage.name}: ${formatPercent(stage.done)}${timeLeft}`;
}

/** When it was made, and who shares it. */
export function leadOf(run: RunOrStudy) {
  const isImported = run.kind === "run" && run.origin === "import";
  const started = `${isImported ? "Imported" : "Started"} ${formatTime(run.created_at)}`;
  if (run.readers.length > 0) return `${started} · Shared with ${run.readers.join(", ")}`;
  return run.mine ? started : `${started} · Shared by ${run.owner}, for reading only`;
}
