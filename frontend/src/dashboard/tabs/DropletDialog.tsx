import type { Schemas } from "../../api/client";
import { TRAITS } from "../../api/modalities";
import { Badge, Dialog, formatCount, formatPercent } from "../../ui";

export function formatValue({ kind }: Schemas["Column"], value?: string | number | null) {
  if (typeof value !== "number") return value ?? "";
  return kind === "integer" ? formatCount(value) : value.toFixed(3);
}

interface Props {
  droplet: Schemas["Droplet"];
  columns: Schemas["Column"][];
  onClose: () => void;
}

export function DropletDialog({ droplet, columns, onClose }: Props) {
  return (
    <Dialog title={droplet.barcode} onClose={onClose} wide>
      <p>
        <Badge tone={droplet.reason ? "neutral" : "fine"}>
          {droplet.reason ? `Dropped: ${droplet.reason}` : "Kept"}
        </Badge>{" "}
        {droplet.verdict}
      </p>
      {droplet.estimates.map(({ modality, rho, low, high, from_prior }) => (
        <div key={modality}>
          <p>
            <strong>
              {TRAITS[modality].label} ambient fraction (ρ) {rho?.toFixed(3) ?? "not measured"}
            </strong>
            {low !== null &&
              high !== null &&
              `, 95% interval ${low.toFixed(3)} to ${high.toFixed(3)}`}
            {from_prior &&
              rho !== null &&
              ". Its own molecules say little, so this is mostly the run's prior."}
          </p>
          <div className="interval" aria-hidden>
            <span
              style={{
                left: formatPercent(low ?? rho ?? 0, 2),
                width: formatPercent((high ?? 0) - (low ?? 0), 2),
              }}
            />
            {rho !== null && <i style={{ left: formatPercent(rho, 2) }} />}
          </div>
        </div>
      ))}
      <details>
        <summary>All of its values</summary>
        <table className="compact">
          <tbody>
            {columns
              .filter(({ name }) => name in droplet.values)
              .map((column) => (
                <tr key={column.name}>
                  <th scope="row">
                    <code>{column.name}</code>
                  </th>
                  <td>
                    {column.kind === "number"
                      ? droplet.values[column.name]
                      : formatValue(column, droplet.values[column.name])}
                  </td>
                  <td className="muted">{column.meaning}</td>
                </tr>
              ))}
          </tbody>
        </table>
      </details>
    </Dialog>
  );
}
