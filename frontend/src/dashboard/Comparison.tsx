import { useSearchParams } from "react-router";
import { api, body, client } from "../api/client";
import { ErrorNotice, Loading, Page, formatCount, plural } from "../ui";
import { LeftOut, Warnings } from "./ComparisonNotes";
import { Controls } from "./cutoffs/Controls";
import { useCutoffs } from "./cutoffs/useCutoffs";
import { Figure } from "./figures/Figure";
import { RunsTable } from "./RunsTable";
import { useLatest } from "./useLatest";

export function Comparison() {
  const cutter = useCutoffs();
  const { cutoffs } = cutter;
  const [query, setQuery] = useSearchParams();
  const chosen = query.get("runs")?.split(",").filter(Boolean) ?? [];
  function choose(ids: string[]) {
    const next = new URLSearchParams(query);
    next.set("runs", ids.join(","));
    setQuery(next, { replace: true });
  }

  const all = api.useQuery("get", "/api/runs");
  const runs = all.data?.filter((run) => run.state === "done") ?? [];
  const request = { runs: chosen.filter((id) => runs.some((run) => run.id === id)), cutoffs };
  const answer = useLatest(request, () => body(client.POST("/api/comparison", { body: request })));
  const compared = (!answer.error && answer.data?.runs) || {};
  const tallies = Object.values(compared).map(({ tally }) => tally);
  const sum = (key: "kept" | "dropped") => tallies.reduce((total, each) => total + each[key], 0);
  const limits = answer.data?.limits ?? [];
  // Some of each run's id, as much as a file's name has room for.
  const marks = request.runs.map((id) => id.slice(0, request.runs.length > 12 ? 3 : 8));
  const prefix = `comparison_${marks.join("-")}_`;

  return (
    <Page title="Compare runs" width="full">
      <div className="dashboard comparison">
        <Controls cutter={cutter} limits={limits}>
          {tallies.length > 0 && <LeftOut groups={answer.data?.left_out ?? []} />}
        </Controls>
        <div className="stack centre">
          <p className="tally-totals comparison-totals" role="status" aria-busy={answer.pending}>
            {tallies.length > 0 ? (
              <>
                <span>
                  <strong data-testid="kept">{formatCount(sum("kept"))}</strong> kept
                </span>{" "}
                <span className="muted">
                  <strong>{formatCount(sum("dropped"))}</strong> dropped
                </span>{" "}
                <span className="muted">in {plural(tallies.length, "run")}</span>
              </>
            ) : (
              !request.runs.length && <span className="muted">Tick the runs to compare.</span>
            )}
          </p>
          <ErrorNotice error={all.error ?? answer.error} />
          <Warnings runs={runs} compared={compared} />
          <h2 className="visually-hidden">Distributions</h2>
          {tallies.length > 0 && (
            <div className="figures">
              {answer.data?.frames.map((frame) => (
                <Figure key={frame.id} {...{ frame, cutter, limits, prefix }} />
              ))}
            </div>
          )}
          {all.isPending ? (
            <Loading />
          ) : (
            <RunsTable {...{ runs, chosen, compared, cutoffs }} onChoose={choose} />
          )}
        </div>
      </div>
    </Page>
  );
}
