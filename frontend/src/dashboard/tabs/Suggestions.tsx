import { TRAITS } from "../../api/modalities";
import { Button, Card } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import type { Scope } from "../types";

export function Suggestions({ scope, cutter }: { scope: Scope; cutter: Cutter }) {
  const suggestions = scope.dashboard.suggestions[scope.cutoffs.bound] ?? [];
  const all = Object.fromEntries(suggestions.map(({ cutoff, value }) => [cutoff, value]));
  const without = scope.dashboard.modalities.filter(
    (m) => !suggestions.some((s) => s.modality === m),
  );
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
      {without.map((modality) => (
        <p key={modality}>
          <strong>{TRAITS[modality].label}: none.</strong> There are too few singlets with an
          estimate, or their estimates are too unsure to filter on.
        </p>
      ))}
      <p className="muted small">{scope.dashboard.advice}</p>
    </Card>
  );
}
