import { useState } from "react";
import { Link } from "react-router";
import { MODALITIES, TRAITS } from "../api/modalities";
import { formatCount, formatTime, toggled } from "../ui";
import type { Run } from "./queries";
import { activityOf, StateBadge } from "./status";

interface Column {
  title: string;
  value: (run: Run) => number | string | null | undefined;
}

interface Measure extends Column {
  value: (run: Run) => number | null | undefined;
  format: (value: number) => string;
}

const NAME: Column = { title: "Name", value: (run) => run.name };
const STATE: Column = { title: "State", value: (run) => run.state };
const STARTED: Column = { title: "Started", value: (run) => Date.parse(run.created_at) };
const MEASURES: Measure[] = [
  { title: "Singlets", value: (run) => run.overview?.calls.singlet, format: formatCount },
  { title: "Doublets", value: (run) => run.overview?.calls.doublet, format: formatCount },
  { title: "Donors", value: (run) => run.overview?.donors || null, format: formatCount },
  ...MODALITIES.map((modality) => ({
    title: `Median ρ, ${TRAITS[modality].label}`,
    value: (run: Run) => run.overview?.median_rho[modality],
    format: (rho: number) => rho.toFixed(3),
  })),
  { title: "Alerts", value: (run) => run.overview?.alerts, format: formatCount },
];

/** Runs with no value come last, whichever way the column is sorted. */
function sorted(runs: Run[], column: Column, sign: number) {
  return runs.toSorted((one, other) => {
    const [a, b] = [column.value(one), column.value(other)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    if (typeof a === "number") return sign * (a - Number(b));
    return sign * a.localeCompare(String(b), undefined, { numeric: true });
  });
}

interface Props {
  runs: Run[];
  ticked: string[];
  onTick: (ticked: string[]) => void;
}

export function RunTable({ runs, ticked, onTick }: Props) {
  const [order, setOrder] = useState({ column: STARTED, sign: -1 });
  const finished = runs.filter(({ mine, state }) => mine && state === "done").map(({ id }) => id);
  const others = ticked.filter((id) => !finished.includes(id));
  const areAllTicked = finished.length > 0 && finished.every((id) => ticked.includes(id));

  function heading(column: Column, className?: string) {
    const isSorted = column === order.column;
    const direction = order.sign > 0 ? "ascending" : "descending";
    return (
      <th key={column.title} className={className} aria-sort={isSorted ? direction : undefined}>
        <button
          type="button"
          onClick={() => setOrder({ column, sign: isSorted ? -order.sign : 1 })}
        >
          {column.title}
        </button>
      </th>
    );
  }

  return (
    <div className="table-frame">
      <table className="run-table">
        <thead>
          <tr>
            <th>
              <input
                type="checkbox"
                aria-label="Tick all finished runs"
                checked={areAllTicked}
                onChange={() => onTick(areAllTicked ? others : [...others, ...finished])}
              />
            </th>
            {heading(NAME)}
            {heading(STATE)}
            {MEASURES.map((measure) => heading(measure, "number"))}
            {heading(STARTED, "number")}
          </tr>
        </thead>
        <tbody>
          {sorted(runs, order.column, order.sign).map((run) => (
            <tr key={run.id}>
              <td>
                <input
                  type="checkbox"
                  aria-label={`Tick ${run.name}`}
                  disabled={!run.mine}
                  checked={ticked.includes(run.id)}
                  onChange={() => onTick(toggled(ticked, run.id))}
                />
              </td>
              <th scope="row">
                <Link to={`/runs/${run.id}`}>{run.name}</Link>
                {!run.mine && <p className="muted small">Shared by {run.owner}</p>}
                {run.studies.length > 0 && (
                  <p className="muted small">In {run.studies.map(({ name }) => name).join(", ")}</p>
                )}
                {run.readers.length > 0 && (
                  <p className="muted small">Shared with {run.readers.join(", ")}</p>
                )}
              </th>
              <td>
                <StateBadge run={run} />
              </td>
              {run.state === "done" ? (
                MEASURES.map(({ title, value, format }) => (
                  <td key={title} className="number">
                    {value(run) == null ? "–" : format(value(run)!)}
                  </td>
                ))
              ) : (
                <td colSpan={MEASURES.length} className="muted small activity">
                  {activityOf(run)}
                </td>
              )}
              <td className="number muted">{formatTime(run.created_at)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
