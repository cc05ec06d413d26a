import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { MODALITIES, TRAITS } from "../../api/modalities";
import { Button, ErrorNotice, toggled } from "../../ui";
import { capitalised, type Cutoffs, type Limit, type LimitName } from "../types";
import { RATIOS, sameCutoffs, SURFACE } from "./address";
import { Lassos } from "./Lassos";
import { LimitInput, OtherLimits } from "./Limits";
import type { Cutter } from "./useCutoffs";

const CALLS: Cutoffs["calls"] = ["singlet", "doublet", "ambiguous", "empty"];

/** Each group has a row for each modality, and each row one limit or two. */
const GROUPS: { title: string; limits: (m: string) => string[] }[] = [
  { title: "Molecules, from and to", limits: (m) => [`min_n_${m}`, `max_n_${m}`] },
  { title: "Informative molecules, at least", limits: (m) => [`min_n_${m}_informative`] },
  { title: "Mitochondrial share, at most", limits: (m) => [`max_mito_${m}`] },
];

/** The limits that have a place of their own. */
const PLACED = [
  ...MODALITIES.flatMap((m) => [`max_rho_${m}`, ...GROUPS.flatMap(({ limits }) => limits(m))]),
  ...Object.keys({ ...RATIOS, ...SURFACE }),
  "max_aggregate",
  "min_p_singlet",
  "max_doublet_score",
];

interface Props {
  cutter: Cutter;
  limits: Limit[];
  suggestions?: Schemas["Suggestion"][];
  testedDoublets?: boolean;
  children?: ReactNode;
}

export function Controls(props: Props) {
  const { cutter, limits, suggestions = [], testedDoublets = true, children } = props;
  const { cutoffs, none, set, undo, redo } = cutter;
  // A limit from a link is shown even where the run lacks its values, so that it can be lifted.
  const offered = (name: string) =>
    limits.some((limit) => limit.name === name) || cutoffs[name as LimitName] != null;
  const calls = CALLS.filter(
    (call) => call !== "doublet" || testedDoublets || cutoffs.calls.includes(call),
  );

  const input = (name: string) => <LimitInput key={name} {...{ name, limits, cutter }} />;

  const titled = (titles: Record<string, string>) =>
    Object.entries(titles)
      .filter(([name]) => offered(name))
      .map(([name, title]) => (
        <div key={name} className="limit-row ratio">
          <span>{title}</span>
          {input(name)}
        </div>
      ));
  const [ratios, surface] = [titled(RATIOS), titled(SURFACE)];

  function rows(names: (m: string) => string[]) {
    return MODALITIES.filter((m) => names(m).some(offered)).map((m) => {
      const suggested = suggestions.find(({ cutoff }) => names(m).includes(cutoff));
      return (
        <div key={m} className="limit-row">
          <span>{TRAITS[m].label}</span>
          {names(m).map(input)}
          {suggested && (
            <Button
              variant="quiet"
              title={suggested.reason}
              onClick={() => set({ [suggested.cutoff]: suggested.value })}
            >
              Try {suggested.value}
              <span className="visually-hidden">, the suggested {TRAITS[m].label} cutoff</span>
            </Button>
          )}
        </div>
      );
    });
  }

  return (
    <aside className="side controls" aria-label="Cutoffs">
      <div className="row spread side-head">
        <h2>Cutoffs</h2>
        <div>
          <Button variant="quiet" disabled={!undo} onClick={undo} title="Ctrl+Z">
            Undo
          </Button>
          <Button variant="quiet" disabled={!redo} onClick={redo} title="Ctrl+Shift+Z">
            Redo
          </Button>
          <Button variant="quiet" disabled={sameCutoffs(cutoffs, none)} onClick={() => set(none)}>
            Reset
          </Button>
        </div>
      </div>
      <fieldset hidden={!MODALITIES.some((m) => offered(`max_rho_${m}`) || offered(`max_n_${m}`))}>
        <legend>Ambient fraction (ρ), at most</legend>
        {rows((m) => [`max_rho_${m}`])}
        <label className="choice">
          <input
            type="checkbox"
            checked={cutoffs.bound === "upper"}
            onChange={({ target }) => set({ bound: target.checked ? "upper" : "estimate" })}
          />
          Cut on the 95% upper bound
        </label>
      </fieldset>
      {GROUPS.filter((group) => rows(group.limits).length).map((group) => (
        <fieldset key={group.title}>
          <legend>{group.title}</legend>
          <div className={group.limits("rna").length === 1 ? "side-by-side" : undefined}>
            {rows(group.limits)}
          </div>
        </fieldset>
      ))}
      {ratios.length > 0 && (
        <fieldset>
          <legend>ATAC quality</legend>
          {ratios}
        </fieldset>
      )}
      {(surface.length > 0 || offered("max_aggregate")) && (
        <fieldset>
          <legend>Hashtags and antibodies</legend>
          {surface}
          {offered("max_aggregate") && (
            <label className="choice">
              <input
                type="checkbox"
                checked={cutoffs.max_aggregate === 0}
                onChange={({ target }) => set({ max_aggregate: target.checked ? 0 : null })}
              />
              Drop antibody aggregates
            </label>
          )}
        </fieldset>
      )}
      <OtherLimits {...{ limits, cutter }} elsewhere={PLACED} />
      <label className="choice">
        <input
          type="checkbox"
          checked={cutoffs.keep_missing}
          onChange={({ target }) => set({ keep_missing: target.checked })}
        />
        Keep those with no estimate
      </label>
      <fieldset>
        <legend>Calls to keep</legend>
        <div className="side-by-side">
          {calls.map((call) => (
            <label key={call} className="choice">
              <input
                type="checkbox"
                checked={cutoffs.calls.includes(call)}
                onChange={() => set({ calls: toggled(cutoffs.calls, call) })}
              />
              {capitalised(call)}
            </label>
          ))}
        </div>
        {offered("min_p_singlet") && (
          <div className="limit-row posterior">
            <span>Singlet posterior ≥</span>
            {input("min_p_singlet")}
          </div>
        )}
        {offered("max_doublet_score") && (
          <div className="limit-row posterior">
            <span>Doublet score ≤</span>
            {input("max_doublet_score")}
          </div>
        )}
      </fieldset>
      <Lassos cutter={cutter} />
      {children}
    </aside>
  );
}

/** Why the server refused the cutoffs, with a way out. */
export function CutoffsError({ error, cutter }: { error: unknown; cutter: Cutter }) {
  if (!error) return null;
  return (
    <div className="stack tight">
      <ErrorNotice error={error} />
      <div>
        <Button onClick={() => cutter.set(cutter.none)}>Reset the cutoffs</Button>
      </div>
    </div>
  );
}
