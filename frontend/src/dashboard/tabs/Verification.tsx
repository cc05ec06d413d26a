import { useEffect } from "react";
import { api, type Schemas } from "../../api/client";
import { Card, ErrorNotice } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { JobStatus, useJob } from "../jobs";
import { capitalised, runPath, type Scope } from "../types";

const TONES: Record<Schemas["Outcome"]["verdict"], string> = {
  passed: "fine",
  failed: "refusal",
  inconclusive: "warning",
  "not possible": "unchecked",
};

export function Verification({ scope, cutter }: { scope: Scope; cutter: Cutter }) {
  const { runId, dashboard } = scope;
  const params = runPath(runId);
  const { data, error, refetch } = api.useQuery("get", "/api/runs/{run_id}/verification", {
    params,
  });
  const start = api.useMutation("post", "/api/runs/{run_id}/verification");
  const job = useJob(start, start.data?.id);
  const { mutate, isSuccess: started } = start;
  const absent = data === null;

  useEffect(() => {
    if (absent) mutate({ params: runPath(runId) });
  }, [absent, mutate, runId]);
  useEffect(() => {
    if (started && !job.working) void refetch();
  }, [started, job.working, refetch]);

  return (
    <>
      <Card
        title="Can the ambient fractions be believed?"
        help="Four checks set the estimates of all singlets against other evidence in this run's own data. One passes only if it has the power to rule out an error by a factor of 2."
      >
        <ErrorNotice error={error} />
        {absent && job.working && <p role="status">Fitting the run again, three times or more…</p>}
        {!data && <JobStatus job={job} label="Checking the estimates" />}
        {data && (
          <>
            <p role="status">
              <strong>{data.conclusion}</strong>
            </p>
            <table className="verdicts" aria-label="Verdicts">
              <tbody>
                {data.outcomes.map(({ title, verdict, reason }) => (
                  <tr key={title}>
                    <th scope="row">{title}</th>
                    <td>
                      <span className={`badge tone-${TONES[verdict]}`}>{capitalised(verdict)}</span>
                    </td>
                    <td>{reason}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          </>
        )}
      </Card>
      {!!data?.frames.length && (
        <div className="figures">
          {data.frames.map((frame) => (
            <Figure
              key={frame.id}
              {...{ frame, cutter }}
              limits={dashboard.limits}
              prefix={dashboard.file_prefix}
            />
          ))}
        </div>
      )}
    </>
  );
}
