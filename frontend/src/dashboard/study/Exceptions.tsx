import { useState } from "react";
import { Button, Dialog, formatCount } from "../../ui";
import { isMax, limitLabel } from "../cutoffs/address";
import { NumberInput } from "../cutoffs/NumberInput";
import { type LimitName } from "../types";
import type { StudyScope } from "./types";

const told = (name: string, value: number | null) =>
  value === null
    ? "not cut"
    : `${isMax(name) ? "≤" : "≥"} ${Number.isInteger(value) ? formatCount(value) : value}`;

const without = <Value,>(all: Record<string, Value>, key: string) =>
  Object.fromEntries(Object.entries(all).filter(([other]) => other !== key));

interface DialogProps extends StudyScope {
  library: string;
  onClose: () => void;
}

function ExceptionDialog({ dashboard, cutter, library, onClose }: DialogProps) {
  const { exceptions } = cutter.cutoffs;
  const own = { ...exceptions[library] };
  /** With no value the study's limit holds again, and with null none does. */
  function change(name: string, value?: number | null) {
    const next = value === undefined ? without(own, name) : { ...own, [name]: value };
    const isEmpty = !Object.keys(next).length;
    cutter.set({
      exceptions: isEmpty ? without(exceptions, library) : { ...exceptions, [library]: next },
    });
  }
  return (
    <Dialog title={`Exceptions for ${library}`} onClose={onClose}>
      <p className="muted">Where a box is empty, the study's cutoff applies.</p>
      <table className="compact exceptions">
        <thead>
          <tr>
            {["Measure", "Study", "This library", "Not cut"].map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {dashboard.limits.map((limit) => {
            const name = limit.name as LimitName;
            const label = limitLabel(limit);
            if (!limit.is_usual && cutter.cutoffs[name] == null && !(name in own)) return null;
            return (
              <tr key={name}>
                <th scope="row">{label}</th>
                <td className="muted">{cutter.cutoffs[name] ?? "any"}</td>
                <td>
                  <NumberInput
                    label={`${label}, in ${library}`}
                    value={own[name] ?? null}
                    count={limit.is_count}
                    most={limit.most}
                    placeholder=""
                    onChange={(value) => change(name, value ?? undefined)}
                  />
                </td>
                <td>
                  <input
                    type="checkbox"
                    aria-label={`${label}: not cut in ${library}`}
                    checked={own[name] === null}
                    onChange={({ target }) => change(name, target.checked ? null : undefined)}
                  />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </Dialog>
  );
}

/** The libraries that have cutoffs of their own. */
export function Exceptions(scope: StudyScope) {
  const { dashboard, cutter } = scope;
  const { exceptions } = cutter.cutoffs;
  const [library, setLibrary] = useState<string>();
  const measureOf = (name: string) =>
    dashboard.limits.find((limit) => limit.name === name)?.measure ?? name;
  return (
    <fieldset>
      <legend>Exceptions by library</legend>
      <ul className="plain-list saved-sets">
        {Object.entries(exceptions).map(([name, limits]) => (
          <li key={name}>
            <Button variant="quiet" onClick={() => setLibrary(name)}>
              {name}:{" "}
              {Object.entries({ ...limits })
                .map(([limit, value]) => `${measureOf(limit)} ${told(limit, value)}`)
                .join(", ")}
            </Button>
            <Button
              variant="quiet"
              aria-label={`Remove the exceptions for ${name}`}
              onClick={() => cutter.set({ exceptions: without(exceptions, name) })}
            >
              ×
            </Button>
          </li>
        ))}
      </ul>
      <select
        className="add-exception"
        aria-label="Add an exception for"
        value=""
        onChange={({ target }) => setLibrary(target.value)}
      >
        <option value="">Add one for…</option>
        {dashboard.libraries.map(
          ({ name, problem }) =>
            !problem && (
              <option key={name} value={name}>
                {name}
              </option>
            ),
        )}
      </select>
      {library && (
        <ExceptionDialog {...scope} library={library} onClose={() => setLibrary(undefined)} />
      )}
    </fieldset>
  );
}
