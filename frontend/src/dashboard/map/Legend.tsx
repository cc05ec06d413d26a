import { useMemo } from "react";
import type { Schemas } from "../../api/client";
import { DROPPED } from "./painting";

export const Swatch = ({ colour }: { colour?: string }) => (
  <span className="map-swatch" style={{ background: colour }} />
);

export function Legend({ colouring }: { colouring: Schemas["Colouring"] }) {
  const { title, palette, names = [], ticks = [], layers } = colouring;
  const blank = palette.length - 1;
  const hasBlank = useMemo(() => layers[0]?.colours.includes(blank), [layers, blank]);
  return (
    <ul className="plain-list map-legend" aria-label={`Colours of ${title}`}>
      {ticks.length > 0 && (
        <li>
          <strong>{title}</strong>
          <span className="map-scale">
            <span style={{ background: `linear-gradient(90deg, ${palette.slice(0, -1)})` }} />
            {ticks.map((tick, at) => (
              <span key={at}>{at === ticks.length - 1 ? `≥ ${tick}` : tick}</span>
            ))}
          </span>
        </li>
      )}
      {names.map((name, at) => (
        <li key={name}>
          <Swatch colour={palette[at]} /> {name}
        </li>
      ))}
      {hasBlank && (
        <li>
          <Swatch colour={palette[blank]} /> no value
        </li>
      )}
      <li>
        <Swatch colour={DROPPED} /> dropped
      </li>
    </ul>
  );
}
