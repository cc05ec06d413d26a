import { ToneIcon, type Finding } from "../ui";

/** Findings that ask for nothing, a line each. */
export function FindingList({ findings }: { findings: Finding[] }) {
  if (findings.length === 0) return null;
  return (
    <ul className="plain-list finding-list">
      {findings.map(({ level = "unchecked", file, message }, index) => (
        <li key={index}>
          <ToneIcon tone={level} />
          <p>
            {file && <strong>{file}: </strong>}
            {message}
          </p>
        </li>
      ))}
    </ul>
  );
}
