import { TRAITS } from "../../api/modalities";
import { Button, Card } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import type { Scope } from "../types";

export function Suggestions({ scope, cutter }: { scope: Scope; cutter: Cutter }) {
  const suggestions = scope.dashboard.suggestions[scope.cutoffs.bound] ?? [];
  const all = Object.fromEntries(suggestions.map(({ cutoff, value }) => [cutoff, value]));
  return (
    <Card
      title="Suggested cutoffs"
      actions={suggestions.length > 0 && <Button onClick={() => cutter.set(all)}>Use these</Button>}
    >
      {suggestions.map(({ modality, value, reason }) => (
        <p key={modality}>
          <strong>
            {TRAITS[modality].label}: ρ ≤ {value}.
          </strong>{" "}
          {reason}
        </p>
      ))}
      {!suggestions.length && <p>This run has too few singlets for a suggestion.</p>}
      <p className="muted small">{scope.dashboard.advice}</p>
    </Card>
  );
}
