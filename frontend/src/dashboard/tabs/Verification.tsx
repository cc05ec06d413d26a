import { useEffect } from "react";
import { api, type Schemas } from "../../api/client";
import { Button, Card, ErrorNotice } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { JobStatus, useJob } from "../jobs";
import { capitalised, runPath, type Scope } from "../types";
import { useKept } from "../useKept";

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
  const [last, setLast] = useKept<string | null>(runId, "verification", null);
  const start = api.useMutation("post", "/api/runs/{run_id}/verification", {
    onSuccess: ({ id }) => setLast(id),
  });
  const job = useJob(start, last ?? undefined);

  useEffect(() => {
    if (last && !job.working) void refetch();
  }, [last, job.working, refetch]);

  return (
    <>
      <Card
        title="Can the ambient fractions be believed?"
        help="Four checks set the estimates of all singlets against other evidence in this run's own data. One passes only if it has the power to rule out an error by a factor of 2."
      >
        <ErrorNotice error={error} />
        {data === null && (
          <div className="row">
            <Button
              variant="primary"
              disabled={job.working}
              onClick={() => start.mutate({ params })}
            >
              Make the checks
            </Button>
            They fit the run three more times or so, and then join its report.
          </div>
        )}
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
