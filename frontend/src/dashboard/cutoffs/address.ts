/** Cutoffs in the page's address: `?max_rho_rna=0.2&exclude_donors=A&exclude_donors=B`. */

import type { Cutoffs, Dashboard, LimitName, StudyCutoffs } from "../types";

export const NO_CUTOFFS: Cutoffs = {
  max_rho_rna: null,
  max_rho_atac: null,
  min_p_singlet: null,
  min_n_rna: null,
  max_n_rna: null,
  min_n_atac: null,
  max_n_atac: null,
  min_n_rna_informative: null,
  min_n_atac_informative: null,
  max_mito_rna: null,
  max_mito_atac: null,
  min_tss_enrichment: null,
  max_nucleosome_signal: null,
  max_doublet_score: null,
  bound: "estimate",
  keep_missing: false,
  calls: ["singlet"],
  exclude_donors: [],
  exclude_cell_types: [],
  exclude_captures: [],
};

export const NO_STUDY_CUTOFFS: StudyCutoffs = {
  ...NO_CUTOFFS,
  exclude_libraries: [],
  exceptions: {},
};

export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
export const isCount = (name: LimitName) => name.slice(4).startsWith("n_");
export const RATIOS = {
  min_tss_enrichment: "TSS enrichment ≥",
  max_nucleosome_signal: "Nucleosome signal ≤",
};
/** The largest value of a limit that is not a count. */
export const highest = (name: LimitName) =>
  name in RATIOS || name === "max_doublet_score" ? 1_000_000 : 1;
export const isMax = (name: LimitName) => name.startsWith("max_");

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

/** Values that make no sense are passed on as they are, for the server to name. */
export function readCutoffs<Some extends Cutoffs>(query: URLSearchParams, none: Some): Some {
  const entries = Object.entries(none).map(([key, unset]) => {
    const text = query.get(key);
    if (text === null) return [key, unset];
    if (Array.isArray(unset)) return [key, query.getAll(key).filter(Boolean)];
    if (unset && typeof unset === "object") return [key, parsed(text)];
    if (typeof unset === "boolean") return [key, text === "true"];
    return [key, text && Number.isFinite(Number(text)) ? Number(text) : text];
  });
  return Object.fromEntries(entries) as Some;
}

export const EXCLUSIONS = ["exclude_donors", "exclude_cell_types", "exclude_captures"] as const;

/** With the run's keys in place of bare names, so that `cluster 1` stays this run's cluster 1. */
export function keyed<Some extends Cutoffs>(cutoffs: Some, keys: Dashboard["keys"] = {}): Some {
  const lists = EXCLUSIONS.map((field) => {
    const keyOf = new Map(Object.entries(keys[field] ?? {}));
    return [field, [...new Set(cutoffs[field].map((name) => keyOf.get(name) ?? name))]];
  });
  return { ...cutoffs, ...Object.fromEntries(lists) };
}

export function withCutoffs(query: URLSearchParams, cutoffs: Cutoffs) {
  const next = new URLSearchParams([...query].filter(([key]) => !(key in NO_STUDY_CUTOFFS)));
  for (const [key, value] of Object.entries(changedFrom(cutoffs))) {
    const values = [value].flat();
    for (const each of values.length ? values : [""])
      next.append(key, typeof each === "object" ? JSON.stringify(each) : String(each));
  }
  return next;
}
