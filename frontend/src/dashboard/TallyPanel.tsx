import type { ReactNode } from "react";
import { Button, Notice, formatCount } from "../ui";
import { same } from "./cutoffs/address";
import type { Cutter } from "./cutoffs/useCutoffs";
import { among, Groups } from "./Groups";
import { cutLink } from "./links";
import type { Scope, Tally } from "./types";

interface Props {
  scope: Scope;
  cutter: Cutter;
  tally: Tally;
  pending: boolean;
}

export function TallyPanel({ scope, cutter, tally, pending }: Props) {
  const { subject, dashboard, cutoffs } = scope;
  const known = {
    exclude_donors: among(tally.donors, cutoffs.exclude_donors),
    exclude_samples: among(tally.samples ?? [], cutoffs.exclude_samples),
    exclude_cell_types: among([...tally.cell_types, ...tally.replaced], cutoffs.exclude_cell_types),
    exclude_captures: among(tally.captures ?? [], cutoffs.exclude_captures),
    lassos: cutoffs.lassos.filter((lasso) => !tally.lost_lassos?.includes(lasso)),
  };
  const types = {
    excluded: cutoffs.exclude_cell_types,
    onChange: (keys: string[]) => cutter.set({ exclude_cell_types: keys }),
  };
  const isStale = !same({ ...cutoffs, ...known }, cutoffs);
  return (
    <TallyFrame
      {...{ tally, pending }}
      onForget={isStale ? () => cutter.set(known) : undefined}
      barcodes={cutLink(subject, "exports/barcodes.txt", cutoffs)}
    >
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
      <Groups
        noun="sample"
        groups={tally.samples ?? []}
        excluded={cutoffs.exclude_samples}
        onChange={(keys) => cutter.set({ exclude_samples: keys })}
      />
      <Groups noun={dashboard.cell_type_noun} groups={tally.cell_types} {...types} />
      <Groups
        noun={dashboard.cluster_noun}
        caption="Still left out, from before your table"
        groups={tally.replaced}
        {...types}
      />
    </TallyFrame>
  );
}

interface FrameProps {
  tally: Tally;
  pending: boolean;
  /** The address of the kept barcodes. */
  barcodes: string;
  /** Given while the cutoffs name groups that are not there. */
  onForget?: () => void;
  children: ReactNode;
}

export function TallyFrame({ tally, pending, barcodes, onForget, children }: FrameProps) {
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
        <a className="button primary" download href={barcodes}>
          Download barcodes
        </a>
      </div>
      <div className="tally-body">
        {tally.reasons.length > 0 && (
          <table className="compact">
            <caption>Dropped, by reason</caption>
            <tbody>
              {tally.reasons.map((reason) => (
                <tr key={reason.label}>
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
          {!pending && onForget && <Button onClick={onForget}>Forget the missing groups</Button>}
        </div>
        {children}
      </div>
    </aside>
  );
}
