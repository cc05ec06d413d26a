import { api, body, client } from "../../api/client";
import { Card, ErrorNotice, Loading } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { runPath, type Scope } from "../types";
import { useKept } from "../useKept";
import { useLatest } from "../useLatest";
import { FeatureSearch } from "./FeatureSearch";

export function Feature({ scope, cutter }: { scope: Scope; cutter: Cutter }) {
  const { runId, dashboard, cutoffs } = scope;
  const params = runPath(runId);
  const [chosen, setChosen] = useKept(runId, "feature", "");
  const features = "/api/runs/{run_id}/features";
  const top = api.useQuery("get", features, { params: { ...params, query: { search: "" } } });
  const name = chosen || top.data?.[0];
  const frame = useLatest({ name, cutoffs }, async () =>
    name
      ? body(client.POST("/api/runs/{run_id}/feature", { params, body: { name, cutoffs } }))
      : null,
  );
  return (
    <Card
      title="One gene or peak, before and after correction"
      actions={<FeatureSearch runId={runId} placeholder={name} onChoose={setChosen} />}
    >
      <ErrorNotice error={frame.error ?? top.error} />
      {frame.pending && frame.request?.name !== name && <Loading>Reading its counts…</Loading>}
      {frame.data && !frame.error && (
        <Figure
          frame={frame.data}
          cutter={cutter}
          limits={dashboard.limits}
          prefix={dashboard.file_prefix}
        />
      )}
    </Card>
  );
}
