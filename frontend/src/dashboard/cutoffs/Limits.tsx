import { useState } from "react";
import { capitalised, type Limit, type LimitName } from "../types";
import { isLimit, limitLabel } from "./address";
import { NumberInput } from "./NumberInput";
import type { Cutter } from "./useCutoffs";

interface Props {
  limits: Limit[];
  cutter: Cutter;
}

/** A link may set a limit that the run has no values for. The server judges what is typed there. */
export const limitOf = (name: string, limits: Limit[]): Limit =>
  limits.find((limit) => limit.name === name) ?? {
    name,
    measure: name.slice(4),
    is_count: false,
    most: 1e9,
    is_usual: false,
  };

export function LimitInput({ name, limits, cutter }: Props & { name: string }) {
  const limit = limitOf(name, limits);
  return (
    <NumberInput
      label={limitLabel(limit)}
      value={cutter.cutoffs[name as LimitName] ?? null}
      count={limit.is_count}
      most={limit.most}
      onChange={(value) => cutter.set({ [name]: value })}
    />
  );
}

/** Any numeric column, from and to. A side that has a box `elsewhere` gets no second one. */
export function OtherLimits({ limits, cutter, elsewhere }: Props & { elsewhere: string[] }) {
  const [added, setAdded] = useState<string[]>([]);
  const columnsOf = (names: string[]) =>
    names.filter((name) => !elsewhere.includes(name)).map((name) => name.slice(4));
  const inUse = Object.keys(cutter.cutoffs).filter(
    (name) => isLimit(name) && cutter.cutoffs[name] != null,
  );
  const usual = limits.filter((limit) => limit.is_usual).map(({ name }) => name);
  const shown = [...new Set([...columnsOf(usual), ...added, ...columnsOf(inUse)])];
  // A row stays when its limit is lifted, or it would vanish from under the pointer.
  if (shown.length > added.length) setAdded(shown);
  const title = (column: string) => capitalised(limitOf(`min_${column}`, limits).measure);
  const rest = [...new Set(columnsOf(limits.map(({ name }) => name)))]
    .filter((column) => !shown.includes(column))
    .toSorted((a, b) => title(a).localeCompare(title(b)));
  return (
    <fieldset>
      <legend>Other measures, from and to</legend>
      {shown.map((column) => (
        <div key={column} className="limit-row other">
          <span>{title(column)}</span>
          {[`min_${column}`, `max_${column}`].map((name) =>
            elsewhere.includes(name) ? (
              <span key={name} className="number-input muted">
                {cutter.cutoffs[name as LimitName] ?? "any"}
              </span>
            ) : (
              <LimitInput key={name} {...{ name, limits, cutter }} />
            ),
          )}
        </div>
      ))}
      <select
        className="add-limit"
        aria-label="Add a cutoff on"
        value=""
        onChange={({ target }) => setAdded([...shown, target.value])}
      >
        <option value="">Add one on…</option>
        {rest.map((column) => (
          <option key={column} value={column}>
            {title(column)}
          </option>
        ))}
      </select>
    </fieldset>
  );
}
