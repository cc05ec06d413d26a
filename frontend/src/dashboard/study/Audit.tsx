import { useState } from "react";
import { Link } from "react-router";
import type { Schemas } from "../../api/client";
import { Badge, Card, formatCount, Notice, type Tone } from "../../ui";
import { Figure } from "../figures/Figure";
import { capitalised } from "../types";
import type { StudyScope } from "./types";

type Identity = Schemas["Identity"];

/** With more libraries, the grid would push the evidence out of sight. */
const TALL_GRID = 24;

/** The gravest first. */
const TONES: Record<string, Tone> = {
  swapped: "refusal",
  unexpected: "warning",
  missing: "warning",
  "not checked": "unchecked",
  "as expected": "fine",
};
const verdictOf = ({ verdict }: Identity) => verdict ?? "not checked";
const gravity = (identity: Identity) => Object.keys(TONES).indexOf(verdictOf(identity));
const isMixUp = ({ verdict }: Identity) => !!verdict && verdict !== "as expected";

export function Audit({ study, dashboard, cutter }: StudyScope) {
  const { identities, grid, limits, file_prefix: prefix } = dashboard;
  const [showsAll, setShowsAll] = useState(false);
  if (!grid) {
    return <Card title="Donors by library" help="No library has donors, so nothing was checked." />;
  }
  const shown = showsAll ? identities : identities.filter(isMixUp);
  const unchecked = identities.filter(({ verdict }) => !verdict).length;
  const runOf = new Map(study.libraries.map(({ name, run_id }) => [name, run_id]));
  const figure = (
    <div className="figures">
      <Figure frame={grid} {...{ cutter, limits, prefix }} />
    </div>
  );
  const isTall = dashboard.libraries.length > TALL_GRID;
  return (
    <>
      {!isTall && figure}
      <Card
        title="Mix-ups and their evidence"
        help={
          !dashboard.donor_columns.includes("sex") &&
          "Sexes were not checked, as no donor table gives them."
        }
        actions={
          <label className="choice">
            <input type="checkbox" checked={showsAll} onChange={() => setShowsAll(!showsAll)} />
            Show every donor
          </label>
        }
      >
        {unchecked > 0 && (
          <Notice tone="unchecked">
            {formatCount(unchecked)} of {formatCount(identities.length)} identities had nothing to
            be checked against. List each library's pooled donors to have them checked.
          </Notice>
        )}
        {!shown.length && !unchecked && (
          <Notice tone="fine">Each library holds the donors that it should, and no others.</Notice>
        )}
        {shown.length > 0 && (
          <div className="table-frame">
            <table className="audit" aria-label="Identities">
              <thead>
                <tr>
                  {["Library", "Verdict", "Expected", "Found", "Evidence"].map((title) => (
                    <th key={title}>{title}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {shown
                  .toSorted((a, b) => gravity(a) - gravity(b))
                  .map((each, index) => (
                    <tr key={index}>
                      <th scope="row">
                        <Link to={`/runs/${runOf.get(each.library)}?tab=calls`}>
                          {each.library}
                        </Link>
                      </th>
                      <td>
                        <Badge tone={TONES[verdictOf(each)]!}>
                          {each.verdict === "swapped" && each.expected === each.found
                            ? "Wrong sex"
                            : capitalised(verdictOf(each))}
                        </Badge>
                      </td>
                      <td>{each.expected ?? "–"}</td>
                      <td>{each.found ?? "–"}</td>
                      <td>{each.evidence}</td>
                    </tr>
                  ))}
              </tbody>
            </table>
          </div>
        )}
      </Card>
      {isTall && figure}
    </>
  );
}
