import { Suspense, useEffect } from "react";
import { Link, useParams } from "react-router";
import { api, queryClient } from "../api/client";
import { loadDashboard, RunDashboard } from "../app/dashboard";
import { Card, ErrorNotice, Loading, Page } from "../ui";
import { on, useRun } from "./queries";
import { RunActions } from "./RunActions";
import { RunInputs } from "./RunInputs";
import { RunProgress } from "./RunProgress";
import { leadOf } from "./status";
import "./runs.css";

export function RunPage() {
  const { data: run, error } = useRun(useParams().runId!);
  // The plots' code loads while the run does. If that fails, showing them says so.
  useEffect(() => void loadDashboard().catch(() => {}), []);
  // And the server reads the droplets while that code is still loading.
  const doneId = run?.state === "done" ? run.id : undefined;
  useEffect(() => {
    if (doneId)
      void queryClient.prefetchQuery(
        api.queryOptions("get", "/api/runs/{run_id}/dashboard", on(doneId)),
      );
  }, [doneId]);

  if (!run) {
    if (!error) return <Loading />;
    return (
      <Page title="This run cannot be shown" lead={<Link to="/runs">See your runs</Link>}>
        <ErrorNotice error={error} />
      </Page>
    );
  }
  const isDone = run.state === "done";
  return (
    <Page
      title={run.name}
      lead={
        <>
          {leadOf(run)}
          {run.studies.map(({ id, name }) => (
            <span key={id}>
              {" "}
              · In <Link to={`/studies/${id}`}>{name}</Link>
            </span>
          ))}
        </>
      }
      actions={<RunActions run={run} />}
      width={isDone ? "full" : "medium"}
    >
      <ErrorNotice error={error} />
      {isDone ? (
        <Suspense fallback={<Loading />}>
          <RunDashboard runId={run.id} />
        </Suspense>
      ) : (
        <div className="columns">
          <RunProgress run={run} />
          <Card title="Files and settings">
            <RunInputs run={run} />
          </Card>
        </div>
      )}
    </Page>
  );
}
