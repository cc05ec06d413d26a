/** Studies from the server, asked for again while they are under way. */

import { api, type Schemas } from "../api/client";
import { isActive } from "../runs/queries";

export type Study = Schemas["StudyView"];
export type StudyLibrary = Schemas["StudyLibraryView"];

/** The options of a call on one study. */
export const onStudy = (study_id: string) => ({ params: { path: { study_id } } });

export const useStudies = () =>
  api.useQuery(
    "get",
    "/api/studies",
    {},
    {
      refetchInterval: ({ state }) => (state.data?.some(isActive) ? 2000 : false),
      refetchOnWindowFocus: true,
    },
  );

export const useStudy = (studyId?: string) =>
  api.useQuery("get", "/api/studies/{study_id}", onStudy(studyId ?? ""), {
    enabled: !!studyId,
    refetchInterval: ({ state }) => (state.data && isActive(state.data) ? 1000 : false),
  });

export const isStopped = ({ state }: Study | StudyLibrary) =>
  state === "failed" || state === "cancelled";

export const countLibraries = (count: number) =>
  `${count} ${count === 1 ? "library" : "libraries"}`;

/** How far a study is that is not done. */
export function librariesEnded({ libraries }: Study) {
  const ended = libraries.filter((library) => !isActive(library)).length;
  return ended < libraries.length && `${ended} of ${countLibraries(libraries.length)} have ended`;
}
