import { apiUrl } from "../api/client";
import { pageOf, type Subject } from "../api/subject";
import { changedFrom } from "./cutoffs/address";
import type { Cutoffs } from "./types";

/** The tally warns of groups that the run lacks, so the server need not refuse them. */
export const cutoffsQuery = (cutoffs: Cutoffs) => ({
  cutoffs: JSON.stringify(changedFrom(cutoffs)),
  missing_groups: "ignore" as const,
});

/** The address of a download that depends on the cutoffs. */
export function cutLink(subject: Subject, path: string, cutoffs: Cutoffs, more = {}) {
  const query = new URLSearchParams({ ...cutoffsQuery(cutoffs), ...more });
  return apiUrl(`/api${pageOf(subject)}/${path}?${query}`);
}
