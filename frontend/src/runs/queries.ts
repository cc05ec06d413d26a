/** Runs from the server, asked for again while they are under way. */

import { api, refresh, type Schemas } from "../api/client";

export type Run = Schemas["RunView"];
export type RunOrStudy = Run | Schemas["StudyView"];

export const isActive = ({ state }: Pick<Run, "state">) =>
  state === "queued" || state === "running";

/** The options of a call on one run. */
export const on = (run_id: string) => ({ params: { path: { run_id } } });

export const useRuns = () =>
  api.useQuery(
    "get",
    "/api/runs",
    {},
    {
      refetchInterval: ({ state }) => (state.data?.some(isActive) ? 1500 : false),
      refetchOnWindowFocus: true,
    },
  );

export const useRun = (runId: string) =>
  api.useQuery("get", "/api/runs/{run_id}", on(runId), {
    refetchInterval: ({ state }) => (state.data && isActive(state.data) ? 500 : false),
  });

/** After any change to runs, studies or their files. */
export const refreshRuns = () =>
  refresh(
    "/api/runs",
    "/api/runs/{run_id}",
    "/api/studies",
    "/api/studies/{study_id}",
    "/api/files",
    "/api/account/usage",
  );
