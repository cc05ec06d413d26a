import type { Schemas } from "../api/client";
import { Badge, formatCount, formatPercent, toggled } from "../ui";
import { capitalised } from "./types";

/** Those of the keys that some group has. */
export const among = (groups: Schemas["GroupTally"][], keys: string[]) =>
  keys.filter((key) => groups.some((group) => group.key === key));

interface GroupsProps {
  noun: string;
  caption?: string;
  groups: Schemas["GroupTally"][];
  donors?: Schemas["DonorView"][];
  excluded: string[];
  onChange: (excluded: string[]) => void;
}

/** The singlets of each donor or cell type, with a box to leave it out. */
export function Groups({ noun, caption, groups, donors = [], excluded, onChange }: GroupsProps) {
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
