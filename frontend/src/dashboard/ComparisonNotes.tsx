import type { Schemas } from "../api/client";
import { Notice, plural } from "../ui";

const SHOWN = 3;

interface Props {
  runs: Schemas["RunView"][];
  compared: Record<string, Schemas["ComparedRun"]>;
}

/** The first few at once, and the rest on request, so that the figures stay in view. */
export function Warnings({ runs, compared }: Props) {
  const warned = runs.filter(({ id }) => compared[id]?.tally.warnings.length);
  const lines = warned.flatMap(({ id, name }) =>
    compared[id]!.tally.warnings.map((warning) => (
      <p key={id + warning}>
        <strong>{name}:</strong> {warning}
      </p>
    )),
  );
  if (!lines.length) return null;
  return (
    <section className="alerts" aria-label="Warnings">
      <Notice tone="warning">
        {lines.slice(0, SHOWN)}
        {lines.length > SHOWN && (
          <details>
            <summary>
              {plural(lines.length - SHOWN, "more warning")} ({plural(warned.length, "run")} in all)
            </summary>
            {lines.slice(SHOWN)}
          </details>
        )}
      </Notice>
    </section>
  );
}

export function LeftOut({ groups }: { groups: Schemas["LeftOut"][] }) {
  if (!groups.length) return null;
  const where = (runs: string[]) =>
    runs.length > 1
      ? plural(runs.length, "run")
      : runs.length
        ? `${runs[0]} only`
        : "none of these";
  return (
    <fieldset>
      <legend>Left out</legend>
      <ul className="plain-list group-name">
        {groups.map(({ name, runs }, index) => (
          <li key={index}>
            {name}, in {where(runs)}
          </li>
        ))}
      </ul>
      <p className="muted">Clusters and learned donors count only in the run that found them.</p>
    </fieldset>
  );
}
