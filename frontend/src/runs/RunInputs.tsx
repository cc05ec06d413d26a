import { Link } from "react-router";
import { useRunForm } from "../intake/form";
import { InputOrigin } from "../intake/InputOrigin";
import type { Run } from "./queries";

function Input({ input: { name, file_id } }: { input: Run["inputs"][number] }) {
  return (
    <>
      {name}
      <p className="muted small">{file_id ? <InputOrigin id={file_id} /> : "deleted"}</p>
    </>
  );
}

/** What a run was given: its files, and the settings that differ from their defaults. */
export function RunInputs({ run }: { run: Run }) {
  const { roles, settings } = useRunForm();
  const values: Record<string, unknown> = run.settings;
  const rows = [
    ...roles.map(({ name, title }) => ({
      title,
      lines: run.inputs
        .filter((input) => input.role === name)
        .map((input, index) => <Input key={index} input={input} />),
    })),
    ...settings.map(({ name, title, initial }) => {
      const text = [values[name] ?? ""].flat().join(", ");
      return { title, lines: text === initial ? [] : [text] };
    }),
  ].filter(({ lines }) => lines.length > 0);
  const earlier = run.mine && run.parent_id && (
    <Link to={`/runs/${run.parent_id}`}>an earlier run</Link>
  );

  return (
    <>
      {run.origin === "demo" && <p className="muted">A simulated multiome pool.</p>}
      {run.origin === "refit" && (
        <p className="muted">A new fit on the counts of {earlier || "an earlier run"}.</p>
      )}
      {run.origin === "import" && <p className="muted">Run elsewhere, and imported.</p>}
      <dl className="stack tight run-inputs">
        {rows.map(({ title, lines }) => (
          <div key={title}>
            <dt className="muted small">{title}</dt>
            {lines.map((line, index) => (
              <dd key={index}>{line}</dd>
            ))}
          </div>
        ))}
      </dl>
    </>
  );
}
