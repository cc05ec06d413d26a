import { Button, toggled } from "../../ui";
import { keeps } from "../map/lassos";
import type { Cutter } from "./useCutoffs";

/** The regions that were drawn on the map, numbered as they are there. */
export function Lassos({ cutter }: { cutter: Cutter }) {
  const { lassos } = cutter.cutoffs;
  if (!lassos.length) return null;
  return (
    <fieldset>
      <legend>Lassos on the map</legend>
      <ul className="plain-list lassos">
        {lassos.map((lasso, index) => (
          <li key={lasso}>
            {index + 1}. {keeps(lasso) ? "Keeps" : "Drops"} what is inside
            <Button
              variant="quiet"
              aria-label={`Remove lasso ${index + 1}`}
              onClick={() => cutter.set({ lassos: toggled(lassos, lasso) })}
            >
              ×
            </Button>
          </li>
        ))}
      </ul>
    </fieldset>
  );
}
