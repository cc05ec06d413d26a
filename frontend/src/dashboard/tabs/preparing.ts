/** Downloads that a worker builds first. They go on while another tab of the dashboard is open. */

import { create } from "zustand";
import { body, client } from "../../api/client";
import { ApiError } from "../../api/errors";
import { cutoffsQuery, runLink } from "../links";
import type { Cutoffs } from "../types";

interface Preparation {
  state?: "queued" | "running";
  done?: number;
  noWorker?: boolean;
  error?: unknown;
}

const usePreparations = create<Record<string, Preparation | undefined>>(() => ({}));
const keyOf = (runId: string, file: string) => `${runId}/${file}`;

export const usePreparation = (runId: string, file: string) =>
  usePreparations((all) => all[keyOf(runId, file)]);

export async function prepareAndDownload(runId: string, file: string, cutoffs: Cutoffs) {
  const key = keyOf(runId, file);
  const show = (now?: Preparation) => usePreparations.setState({ [key]: now });
  if (usePreparations.getState()[key]?.state) return;
  show({ state: "queued" });
  try {
    const params = { path: { run_id: runId, file }, query: cutoffsQuery(cutoffs) };
    let job = await body(client.POST("/api/runs/{run_id}/exports/{file}", { params }));
    const asking = { params: { path: { job_id: job.id }, query: { wait: 0.5 } } };
    while (job.state === "queued" || job.state === "running") {
      show({ state: job.state, done: job.stages[0]?.done, noWorker: job.no_worker });
      job = await body(client.GET("/api/jobs/{job_id}", asking));
    }
    if (job.error) throw new ApiError(422, job.error);
    const href = runLink(runId, `exports/${file}`, cutoffs);
    Object.assign(document.createElement("a"), { href, download: "" }).click();
    show();
  } catch (error) {
    show({ error });
  }
}
