/** Downloads that a worker builds first. They go on while another tab of the dashboard is open. */

import { create } from "zustand";
import { body, client } from "../../api/client";
import { ApiError } from "../../api/errors";
import { ids, route, type Subject } from "../../api/subject";
import { cutoffsQuery, cutLink } from "../links";
import type { Cutoffs } from "../types";

interface Preparation {
  state?: "queued" | "running";
  done?: number;
  noWorker?: boolean;
  error?: unknown;
}

const usePreparations = create<Record<string, Preparation | undefined>>(() => ({}));
const keyOf = ({ id }: Subject, file: string) => `${id}/${file}`;

export const usePreparation = (subject: Subject, file: string) =>
  usePreparations((all) => all[keyOf(subject, file)]);

export async function prepareAndDownload(subject: Subject, file: string, cutoffs: Cutoffs) {
  const key = keyOf(subject, file);
  const show = (now?: Preparation) => usePreparations.setState({ [key]: now });
  if (usePreparations.getState()[key]?.state) return;
  show({ state: "queued" });
  try {
    const params = { path: { ...ids(subject), file }, query: cutoffsQuery(cutoffs) };
    let job = await body(client.POST(route(subject, "/exports/{file}"), { params }));
    const asking = { params: { path: { job_id: job.id }, query: { wait: 0.5 } } };
    while (job.state === "queued" || job.state === "running") {
      show({ state: job.state, done: job.stages[0]?.done, noWorker: job.no_worker });
      job = await body(client.GET("/api/jobs/{job_id}", asking));
    }
    if (job.error) throw new ApiError(422, job.error);
    const href = cutLink(subject, `exports/${file}`, cutoffs);
    Object.assign(document.createElement("a"), { href, download: "" }).click();
    show();
  } catch (error) {
    show({ error });
  }
}
