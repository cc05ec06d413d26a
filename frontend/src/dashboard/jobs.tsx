import { api } from "../api/client";
import { ApiError } from "../api/errors";
import { NoWorker } from "../runs/NoWorker";
import { ErrorNotice } from "../ui";

/** The mutation that starts a job. */
interface Start {
  error: unknown;
  isPending: boolean;
}

const ended = (state?: string) => !!state && state !== "queued" && state !== "running";

/** Follows the job that was started last until it ends. */
export function useJob(start: Start, startedId?: string) {
  const id = start.isPending || start.error ? undefined : startedId;
  const { data: job, error } = api.useQuery(
    "get",
    "/api/jobs/{job_id}",
    { params: { path: { job_id: id ?? "" }, query: { wait: 1 } } },
    {
      enabled: !!id,
      refetchInterval: ({ state }) => !state.error && !ended(state.data?.state) && 50,
    },
  );
  return {
    working: start.isPending || (!!id && !error && !ended(job?.state)),
    done: job?.stages[0]?.done,
    noWorker: job?.no_worker,
    result: job?.result,
    error: start.error ?? error ?? (job?.error && new ApiError(422, job.error)),
  };
}

export function JobStatus({ job, label }: { job: ReturnType<typeof useJob>; label: string }) {
  if (job.working && job.noWorker) return <NoWorker />;
  if (job.working) return <progress aria-label={label} value={job.done} />;
  return <ErrorNotice error={job.error} />;
}
