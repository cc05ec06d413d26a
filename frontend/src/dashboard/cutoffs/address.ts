/** Cutoffs in the page's address: `?max_rho_rna=0.2&exclude_donors=A&exclude_donors=B`. */

import type { Cutoffs, Dashboard, Limit, LimitName, StudyCutoffs } from "../types";
import { capitalised } from "../types";

export const NO_CUTOFFS: Cutoffs = {
  bound: "estimate",
  keep_missing: false,
  calls: ["singlet"],
  exclude_donors: [],
  exclude_samples: [],
  exclude_cell_types: [],
  exclude_captures: [],
  lassos: [],
};

export const NO_STUDY_CUTOFFS: StudyCutoffs = {
  ...NO_CUTOFFS,
  exclude_libraries: [],
  exceptions: {},
};

export const isLimit = (name: string): name is LimitName => /^(min|max)_/.test(name);
export const same = (a: unknown, b: unknown) =>
  JSON.stringify(a ?? null) === JSON.stringify(b ?? null);
export const sameCutoffs = (a: Cutoffs, b: Cutoffs) =>
  (Object.keys({ ...a, ...b }) as (keyof Cutoffs)[]).every((key) => same(a[key], b[key]));
export const RATIOS = {
  min_tss_enrichment: "TSS enrichment ≥",
  max_nucleosome_signal: "Nucleosome signal ≤",
  min_share_in_peaks: "Share in peaks ≥",
};
export const SURFACE = {
  min_p_sample: "Sample posterior ≥",
  max_rho_adt: "Antibody ρ ≤",
};
export const limitLabel = ({ name, measure }: Limit) =>
  `${capitalised(measure)}, ${isMax(name) ? "at most" : "at least"}`;
export const isMax = (name: string) => name.startsWith("max_");

/** The cutoffs that differ from the defaults. */
export function changedFrom(cutoffs: Cutoffs): Partial<Cutoffs> {
  return Object.fromEntries(
    Object.entries(cutoffs).filter(([key, v]) => !same(v, NO_STUDY_CUTOFFS[key as keyof Cutoffs])),
  );
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json) ?? json;
  } catch {
    return json;
  }
}

/** Those of the names that are limits, each with no value. */
export const lifted = (names: string[]) =>
  Object.fromEntries(
    names
      .filter(isLimit)
      .toSorted()
      .map((name) => [name, null]),
  );

/** Values that make no sense are passed on as they are, for the server to name. */
export function readCutoffs<Some extends Cutoffs>(query: URLSearchParams, none: Some): Some {
  const entries = Object.entries({ ...lifted([...query.keys()]), ...none }).map(([key, unset]) => {
    const text = query.get(key);
    if (text === null) return [key, unset];
    if (Array.isArray(unset)) return [key, query.getAll(key).filter(Boolean)];
    if (unset && typeof unset === "object") return [key, parsed(text)];
    if (typeof unset === "boolean") return [key, text === "true"];
    return [key, text && Number.isFinite(Number(text)) ? Number(text) : text];
  });
  return Object.fromEntries(entries) as Some;
}

export const EXCLUSIONS = [
  "exclude_donors",
  "exclude_samples",
  "exclude_cell_types",
  "exclude_captures",
] as const;

/** With the run's keys in place of bare names, so that `cluster 1` stays this run's cluster 1. */
export function keyed<Some extends Cutoffs>(cutoffs: Some, keys: Dashboard["keys"] = {}): Some {
  const lists = EXCLUSIONS.map((field) => {
    const keyOf = new Map(Object.entries(keys[field] ?? {}));
    return [field, [...new Set(cutoffs[field].map((name) => keyOf.get(name) ?? name))]];
  });
  return { ...cutoffs, ...Object.fromEntries(lists) };
}

export function withCutoffs(query: URLSearchParams, cutoffs: Cutoffs) {
  const others = [...query].filter(([key]) => !isLimit(key) && !(key in NO_STUDY_CUTOFFS));
  const next = new URLSearchParams(others);
  for (const [key, value] of Object.entries(changedFrom(cutoffs))) {
    const values = [value].flat();
    for (const each of values.length ? values : [""])
      next.append(key, typeof each === "object" ? JSON.stringify(each) : String(each));
  }
  return next;
}
