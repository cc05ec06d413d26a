import { useState } from "react";
import { Button, formatCount, Notice, plural, toggled } from "../ui";
import { searchDonors } from "./donorSearch";

interface Props {
  donors: string[];
  ticked: string[];
  onChange: (ticked: string[]) => void;
}

const SEARCH_FROM = 12;

export function DonorPicker({ donors, ticked, onChange }: Props) {
  const [search, setSearch] = useState("");
  const { shown, unknown } = searchDonors(donors, search);
  const longest = Math.min(
    24,
    donors.reduce((most, { length }) => Math.max(most, length), 8),
  );

  return (
    <div className="stack tight">
      <div className="row">
        {donors.length >= SEARCH_FROM && (
          <input
            type="search"
            className="donor-search"
            aria-label="Search the donors"
            placeholder={`Search ${plural(donors.length, "donor")}, or paste a list of names`}
            value={search}
            onChange={(event) => setSearch(event.target.value)}
            onPaste={(event) => {
              // The box would turn a column's line breaks into spaces, which a name may hold.
              const lines = event.clipboardData
                .getData("text")
                .trim()
                .split(/[\r\n]+/);
              if (lines.length < 2) return;
              event.preventDefault();
              setSearch(lines.join(", "));
            }}
            onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
          />
        )}
        <Button
          disabled={shown.length === 0}
          onClick={() => onChange([...new Set([...ticked, ...shown])])}
        >
          {search ? `Tick these ${formatCount(shown.length)}` : "Tick all"}
        </Button>
        <Button disabled={ticked.length === 0} onClick={() => onChange([])}>
          Untick all
        </Button>
        {shown.length >= SEARCH_FROM && (
          <Button
            className="skip-link"
            onClick={({ currentTarget }) =>
              currentTarget.closest(".stack")?.querySelector("output")?.focus()
            }
          >
            Skip the list
          </Button>
        )}
      </div>
      <div role="status">
        {shown.length > 0 && unknown.length > 0 && (
          <Notice tone="warning">
            Not in the VCF: <strong>{unknown.join(", ")}</strong>. Check the spelling.
          </Notice>
        )}
      </div>
      <fieldset
        className="donor-list"
        style={{
          gridTemplateColumns: `repeat(auto-fill, minmax(min(${longest + 5}ch, 100%), 1fr))`,
        }}
        aria-label="Donors in the pool"
      >
        {shown.map((donor) => (
          <label key={donor} className="choice">
            <input
              type="checkbox"
              checked={ticked.includes(donor)}
              onChange={() => onChange(toggled(ticked, donor))}
            />
            <span>{donor}</span>
          </label>
        ))}
        {shown.length === 0 && <p className="muted">No donor has that name.</p>}
      </fieldset>
      <output className="muted small" tabIndex={-1}>
        {ticked.length === 0
          ? "None ticked: the run finds out who is in the pool."
          : `${plural(ticked.length, "donor")} ticked: ${ticked.join(", ")}`}
      </output>
    </div>
  );
}
