import type { Schemas } from "../api/client";
import { Badge, Button, Notice, formatCount, formatPercent, toggled } from "../ui";
import { same } from "./cutoffs/address";
import type { Cutter } from "./cutoffs/useCutoffs";
import { runLink } from "./links";
import { capitalised, type Scope, type Tally } from "./types";

interface Props {
  scope: Scope;
  cutter: Cutter;
  tally: Tally;
  pending: boolean;
}

export function TallyPanel({ scope, cutter, tally, pending }: Props) {
  const { runId, dashboard, cutoffs } = scope;
  const among = (groups: Schemas["GroupTally"][], keys: string[]) =>
    keys.filter((key) => groups.some((group) => group.key === key));
  const known = {
    exclude_donors: among(tally.donors, cutoffs.exclude_donors),
    exclude_cell_types: among([...tally.cell_types, ...tally.replaced], cutoffs.exclude_cell_types),
    exclude_captures: among(tally.captures ?? [], cutoffs.exclude_captures),
  };
  const types = {
    excluded: cutoffs.exclude_cell_types,
    onChange: (keys: string[]) => cutter.set({ exclude_cell_types: keys }),
  };
  return (
    <aside className="side tally" aria-label="Tally" aria-busy={pending}>
      <div className="tally-head">
        <p className="tally-totals" role="status">
          <span>
            <strong data-testid="kept">{formatCount(tally.kept)}</strong> kept
          </span>{" "}
          <span className="muted">
            <strong data-testid="dropped">{formatCount(tally.dropped)}</strong> dropped
          </span>
        </p>
        <a
          className="button primary"
          download
          href={runLink(runId, "exports/barcodes.txt", cutoffs)}
        >
          Download barcodes
        </a>
      </div>
      <div className="tally-body">
        {tally.reasons.length > 0 && (
          <table className="compact">
            <caption>Dropped, by reason</caption>
            <tbody>
              {tally.reasons.map((reason) => (
                <tr key={reason.code}>
                  <th scope="row">{reason.label}</th>
                  <td className="number">{formatCount(reason.droplets)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
        <div className="stack tight" aria-live="polite">
          {tally.warnings.map((warning) => (
            <Notice key={warning} tone="warning">
              {warning}
            </Notice>
          ))}
          {!pending && !same({ ...cutoffs, ...known }, cutoffs) && (
            <Button onClick={() => cutter.set(known)}>Forget the missing groups</Button>
          )}
        </div>
        <Groups
          noun="capture"
          groups={tally.captures ?? []}
          excluded={cutoffs.exclude_captures}
          onChange={(keys) => cutter.set({ exclude_captures: keys })}
        />
        <Groups
          noun="donor"
          groups={tally.donors}
          donors={dashboard.donors}
          excluded={cutoffs.exclude_donors}
          onChange={(keys) => cutter.set({ exclude_donors: keys })}
        />
        <Groups noun={dashboard.cell_type_noun} groups={tally.cell_types} {...types} />
        <Groups
          noun={dashboard.cluster_noun}
          caption="Still left out, from before your table"
          groups={tally.replaced}
          {...types}
        />
      </div>
    </aside>
  );
}

interface GroupsProps {
  noun: string;
  caption?: string;
  groups: Schemas["GroupTally"][];
  donors?: Schemas["DonorView"][];
  excluded: string[];
  onChange: (excluded: string[]) => void;
}

function Groups({ noun, caption, groups, donors = [], excluded, onChange }: GroupsProps) {
  const donorOf = new Map(donors.map((donor) => [donor.name, donor]));
  const absent = donors.filter((donor) => donor.status === "absent").map((donor) => donor.name);
  const shown = groups.filter(
    ({ name, key, kept, dropped }) =>
      kept + dropped || !absent.includes(name) || excluded.includes(key),
  );
  if (!groups.length) return null;
  return (
    <div>
      <table className="compact groups">
        <caption>{caption ?? `Singlets by ${noun}`}</caption>
        <thead>
          <tr>
            <th scope="col">{capitalised(noun)}</th>
            <th scope="col" className="number">
              Kept
            </th>
            <th scope="col" className="number">
              Dropped
            </th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ name, key, kept, dropped }) => (
            <tr key={key}>
              <th scope="row">
                <label className="choice group-name">
                  <input
                    type="checkbox"
                    style={{ accentColor: donorOf.get(name)?.colour }}
                    checked={!excluded.includes(key)}
                    onChange={() => onChange(toggled(excluded, key))}
                  />
                  {name}{" "}
                  {donorOf.get(name)?.status === "learned" && <Badge tone="info">learned</Badge>}
                </label>
              </th>
              <td className="number">{formatCount(kept)}</td>
              <td
                className="number muted"
                title={`${formatPercent(dropped / (kept + dropped || 1))} dropped`}
              >
                {formatCount(dropped)}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {absent.length > 0 && (
        <details className="muted">
          <summary>Absent from the pool: {absent.length}</summary>
          {absent.join(", ")}
        </details>
      )}
    </div>
  );
}
