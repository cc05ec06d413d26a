import { keepPreviousData } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api, body, client } from "../../api/client";
import { Button, Card, ErrorNotice, Loading } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { runPath, type Scope } from "../types";
import { useKept } from "../useKept";
import { useLatest } from "../useLatest";

export function Feature({ scope, cutter }: { scope: Scope; cutter: Cutter }) {
  const { runId, dashboard, cutoffs } = scope;
  const params = runPath(runId);
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useKept(runId, "feature", "");
  const list = useId();
  const features = "/api/runs/{run_id}/features";
  const top = api.useQuery("get", features, { params: { ...params, query: { search: "" } } });
  const found = api.useQuery(
    "get",
    features,
    { params: { ...params, query: { search: typed } } },
    { placeholderData: keepPreviousData },
  );
  const name = chosen || top.data?.[0];
  const frame = useLatest({ name, cutoffs }, async () =>
    name
      ? body(client.POST("/api/runs/{run_id}/feature", { params, body: { name, cutoffs } }))
      : null,
  );
  return (
    <Card
      title="One gene or peak, before and after correction"
      actions={
        <form
          className="row"
          onSubmit={(event) => {
            event.preventDefault();
            setChosen(typed.trim());
          }}
        >
          <input
            aria-label="Gene or peak"
            placeholder={name}
            list={list}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
          <datalist id={list}>
            {found.data?.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </datalist>
          <Button type="submit">Show</Button>
        </form>
      }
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
