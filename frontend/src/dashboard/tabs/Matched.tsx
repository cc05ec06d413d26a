import { body, client } from "../../api/client";
import { Card, ErrorNotice, plural } from "../../ui";
import { NumberInput } from "../cutoffs/NumberInput";
import { cutoffsQuery, cutLink } from "../links";
import { runPath, type Scope } from "../types";
import { useKept } from "../useKept";
import { useLatest } from "../useLatest";

export function Matched({ scope: { runId, subject, dashboard, cutoffs } }: { scope: Scope }) {
  const [threshold, setThreshold] = useKept(runId, "threshold", dashboard.middle_rho);
  const query = { threshold, ...cutoffsQuery(cutoffs) };
  const matched = useLatest({ query, labelling: dashboard.labelling }, () =>
    body(client.GET("/api/runs/{run_id}/matched", { params: { ...runPath(runId), query } })),
  );
  return (
    <Card
      title="Matched low- and high-ambient groups"
      help={`Kept singlets on either side of a threshold in every modality, paired by ${dashboard.cell_type_noun} and depth; cells with no ${dashboard.cell_type_noun} take no part. Run an analysis on each group to see what the soup does to it.`}
    >
      <div className="row">
        Part them at ρ =
        <NumberInput
          label="Threshold between low and high ambient"
          value={threshold}
          onChange={(value) => setThreshold(value ?? dashboard.middle_rho)}
        />
        <a
          className="button"
          download
          href={cutLink(subject, "matched.csv", cutoffs, { threshold })}
        >
          Download the groups
        </a>
        <span role="status" aria-busy={matched.pending} data-testid="pairs">
          {matched.data && plural(matched.data.pairs, "pair")}
        </span>
      </div>
      <ErrorNotice error={matched.error} />
    </Card>
  );
}
