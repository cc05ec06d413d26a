import type { Schemas } from "../../api/client";
import type { Study } from "../../studies/queries";
import type { Cutter } from "../cutoffs/useCutoffs";
import type { StudyCutoffs } from "../types";

export type StudyTally = Schemas["StudyTally"];

/** What every part of a study's dashboard is given. */
export interface StudyScope {
  study: Study;
  dashboard: Schemas["StudyDashboard"];
  cutter: Cutter<StudyCutoffs>;
}
