/** Runs and studies have many routes alike, each under a root of its own. */

export interface Subject {
  kind: "run" | "study";
  id: string;
}

const ROOTS = { run: "/api/runs/{run_id}", study: "/api/studies/{study_id}" } as const;

export const route = <Tail extends string>({ kind }: Subject, tail: Tail) =>
  `${ROOTS[kind]}${tail}` as const;

/** The path parameters of either route. */
export const ids = ({ id }: Subject) => ({ run_id: id, study_id: id });

/** The options of a call that takes nothing else. */
export const about = (subject: Subject) => ({ params: { path: ids(subject) } });

export const pageOf = ({ kind, id }: Subject) =>
  `/${kind === "run" ? "runs" : "studies"}/${encodeURIComponent(id)}`;
