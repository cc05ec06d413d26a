import { useState } from "react";
import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { formatCount, formatPercent, toggled } from "../ui";
import { NO_CUTOFFS, withCutoffs } from "./cutoffs/address";
import { runLink } from "./links";
import { SortHeader, type Order } from "./SortHeader";
import { type Cutoffs } from "./types";

type Run = Schemas["RunView"];

interface Props {
  runs: Run[];
  chosen: string[];
  compared: Record<string, Schemas["ComparedRun"]>;
  cutoffs: Cutoffs;
  onChoose: (ids: string[]) => void;
}

interface Measure {
  label: string;
  of: (run: Run) => number | null | undefined;
  format?: (value: number) => string;
}

function doubletShare(run: Run) {
  const { singlet, doublet } = run.overview?.calls ?? {};
  const cells = (singlet ?? 0) + (doublet ?? 0);
  return typeof doublet === "number" && cells ? doublet / cells : null;
}

export function RunsTable({ runs, chosen, compared, cutoffs, onChoose }: Props) {
  const [order, setOrder] = useState<Order>({ sort: "Run", descending: false });
  const rho = (value: number) => value.toFixed(3);
  const measures: Measure[] = [
    { label: "Donors", of: (run) => run.overview?.donors || null },
    { label: "Singlets", of: (run) => run.overview?.calls.singlet },
    { label: "Doublets", of: doubletShare, format: (share) => formatPercent(share, 1) },
    { label: "Median RNA ρ", of: (run) => run.overview?.median_rho.rna, format: rho },
    { label: "Median ATAC ρ", of: (run) => run.overview?.median_rho.atac, format: rho },
    { label: "Alerts", of: (run) => run.overview?.alerts },
    { label: "Kept", of: (run) => compared[run.id]?.tally.kept },
    { label: "Dropped", of: (run) => compared[run.id]?.tally.dropped },
  ];

  const sortedBy = measures.find(({ label }) => label === order.sort);
  const sign = order.descending ? -1 : 1;
  const sorted = runs.toSorted((a, b) => {
    if (!sortedBy) return sign * a.name.localeCompare(b.name, undefined, { numeric: true });
    const [x, y] = [sortedBy.of(a) ?? NaN, sortedBy.of(b) ?? NaN];
    return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || sign * (x - y) || 0;
  });
  const header = { order, onOrder: setOrder };
  const cutoffsOf = ({ id }: Run) => ({ ...NO_CUTOFFS, ...(compared[id]?.cutoffs ?? cutoffs) });
  const query = (run: Run) => withCutoffs(new URLSearchParams(), cutoffsOf(run));

  return (
    <div className="card scrolls">
      <table className="listing runs-table" aria-label="Finished runs">
        <thead>
          <tr>
            <td>
              <input
                type="checkbox"
                aria-label="Compare all runs"
                checked={runs.length > 0 && runs.every(({ id }) => chosen.includes(id))}
                onChange={({ target }) =>
                  onChoose(target.checked ? sorted.map(({ id }) => id) : [])
                }
              />
            </td>
            <SortHeader column="Run" label="Run" {...header} />
            {measures.map(({ label }) => (
              <SortHeader key={label} column={label} label={label} numeric {...header} />
            ))}
            <th scope="col">Download</th>
          </tr>
        </thead>
        <tbody>
          {sorted.map((run) => (
            <tr key={run.id}>
              <td>
                <input
                  type="checkbox"
                  aria-label={`Compare ${run.name}`}
                  style={{ accentColor: compared[run.id]?.colour }}
                  checked={chosen.includes(run.id)}
                  onChange={() => onChoose(toggled(chosen, run.id))}
                />
              </td>
              <th scope="row">
                <Link to={`/runs/${run.id}?${query(run)}`}>{run.name}</Link>
              </th>
              {measures.map(({ label, of, format = formatCount }) => {
                const value = of(run);
                return (
                  <td key={label} className="number">
                    {typeof value === "number" ? format(value) : "–"}
                  </td>
                );
              })}
              <td>
                {compared[run.id] && (
                  <a download href={runLink(run.id, "exports/barcodes.txt", cutoffsOf(run))}>
                    Barcodes<span className="visually-hidden"> of {run.name}</span>
                  </a>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {!runs.length && <p className="muted">No run has finished yet.</p>}
    </div>
  );
}
