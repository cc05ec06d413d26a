import type { Schemas } from "../api/client";
import type { Subject } from "../api/subject";

export type Dashboard = Schemas["Dashboard"];
export type Frame = Schemas["Frame"];
export type Patch = Schemas["Patch"];
export type Tally = Schemas["Tally"];
export type Limit = Schemas["Limit"];
export type Section = NonNullable<Schemas["ViewRequest"]["section"]>;
export type LimitName = Extract<keyof Schemas["Cutoffs"], `max_${string}` | `min_${string}`>;
/** A limit that is not set may be null or absent. */
type Whole<Some extends Schemas["Cutoffs"]> = Required<Omit<Some, LimitName>> &
  Pick<Some, LimitName>;
export type Cutoffs = Whole<Schemas["Cutoffs"]>;
export type StudyCutoffs = Whole<Schemas["StudyCutoffs"]>;

/** What every part of one run's dashboard is given. */
export interface Scope {
  runId: string;
  subject: Subject;
  mine: boolean;
  dashboard: Dashboard;
  cutoffs: Cutoffs;
}

export const runPath = (runId: string) => ({ path: { run_id: runId } });

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
