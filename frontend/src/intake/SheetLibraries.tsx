import { useEffect } from "react";
import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { Badge, Button, ErrorNotice, FindingNotice, type Finding, type Tone } from "../ui";
import { useChecks, type Checks } from "./checks";
import { FindingList } from "./FindingList";
import { useRunForm } from "./form";
import type { Item } from "./items";

export type Library = Omit<Schemas["LibraryView"], "local" | "stored"> & { items: Item[] };

export type Outcome = "passed" | "refused" | "failed";

interface RowProps {
  library: Library;
  isItsTurn: boolean;
  onChecked: (library: Library, outcome: Outcome) => void;
}

/** In a sheet, a setting or an input goes by its column's name. */
function withColumnNames({ parts = {}, ...finding }: Finding): Finding {
  const named = Object.entries(parts).map(([field, pieces]) => [
    field,
    pieces?.map((part) =>
      typeof part === "string" || part.kind !== "option" ? part : { ...part, title: part.name },
    ),
  ]);
  return { ...finding, parts: Object.fromEntries(named) };
}

function stateOf(findings: Finding[], checks: Checks): [Tone, string] {
  const has = (wanted: Tone) => findings.some(({ level }) => level === wanted);
  if (has("refusal")) return ["refusal", "Refused"];
  if (checks.isFetching) return ["neutral", "Checking…"];
  if (checks.error) return ["unchecked", "Not checked"];
  if (!checks.data) return ["neutral", "Waiting"];
  if (has("warning")) return ["warning", "Warning"];
  return has("unchecked") ? ["unchecked", "Partly checked"] : ["fine", "Checked"];
}

function LibraryRow({ library, isItsTurn, onChecked }: RowProps) {
  const { roles } = useRunForm();
  const { name, items, settings, problems, run_id } = library;
  const checks = useChecks(items, settings, isItsTurn);
  const findings = [...problems, ...(checks.data ?? [])];
  const faults = findings.filter(({ level }) => level === "refusal" || level === "warning");
  const [tone, state]: [Tone, string] =
    run_id && !problems.length ? ["fine", "Already run"] : stateOf(findings, checks);
  const hasEnded = checks.isFetched && !checks.isFetching;
  const outcome = checks.error ? "failed" : tone === "refusal" ? "refused" : "passed";
  useEffect(() => {
    if (hasEnded) onChecked(library, outcome);
  }, [hasEnded, library, outcome, onChecked]);

  return (
    <tr>
      <th scope="row">{name}</th>
      <td>
        <div className="stack tight">
          <ul className="plain-list">
            {run_id && (
              <li>
                <Link to={`/runs/${run_id}`}>Its run</Link>
              </li>
            )}
            {items.map((item, index) => (
              <li key={index}>
                <span className="muted">
                  {roles.find((role) => role.name === item.role)?.title}:
                </span>{" "}
                {item.name}
              </li>
            ))}
            {!!settings.donors?.length && (
              <li>
                <span className="muted">Donors:</span> {settings.donors.join(", ")}
              </li>
            )}
          </ul>
          {faults.map((finding, index) => (
            <FindingNotice key={index} finding={withColumnNames(finding)} />
          ))}
          <FindingList findings={findings.filter(({ level }) => level === "unchecked")} />
          <ErrorNotice error={checks.error} />
          {checks.error && (
            <div className="row">
              <Button onClick={() => checks.refetch()}>Check again</Button>
            </div>
          )}
        </div>
      </td>
      <td className="number">
        <Badge tone={tone}>{state}</Badge>
      </td>
    </tr>
  );
}

interface Props {
  libraries: Library[];
  /** The library to be checked now. */
  next?: Library;
  onChecked: RowProps["onChecked"];
}

export function SheetLibraries({ libraries, next, onChecked }: Props) {
  return (
    <div className="table-frame">
      <table className="sheet-table">
        <thead>
          <tr>
            <th>Library</th>
            <th>Files</th>
            <th className="number">State</th>
          </tr>
        </thead>
        <tbody>
          {libraries.map((library, index) => (
            <LibraryRow
              key={index}
              library={library}
              isItsTurn={library === next}
              onChecked={onChecked}
            />
          ))}
        </tbody>
      </table>
    </div>
  );
}
