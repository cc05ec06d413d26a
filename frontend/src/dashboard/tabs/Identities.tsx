import { useMutation } from "@tanstack/react-query";
import { api, body, client, type Schemas } from "../../api/client";
import { Card, Field, formatCount, formatPercent } from "../../ui";
import { upload } from "../../uploads/tus";
import { JobStatus, useJob } from "../jobs";
import { capitalised, runPath, type Scope } from "../types";
import { useKept } from "../useKept";

interface Match {
  donor: string;
  verdict: string;
  closest: string | null;
  agreement: number | null;
  sites: number;
  runner_up: string | null;
  runner_up_agreement: number | null;
  lod?: number | null;
}

const VERDICTS: Record<string, string> = {
  several: "Several samples are this person",
  relative: "A close relative only",
  inconclusive: "Inconclusive: too little evidence",
};

const described = (name: string | null, agreement: number | null) =>
  name === null ? "–" : `${name} (${formatPercent(agreement ?? 0)})`;

export function Identities({ scope: { runId, mine, dashboard } }: { scope: Scope }) {
  const offered = mine && dashboard.donors.some(({ status }) => status === "learned");
  const runs = api.useQuery("get", "/api/runs", {}, { enabled: offered });
  const others = runs.data?.filter((run) => run.mine && run.state === "done" && run.id !== runId);
  const [last, setLast] = useKept<{ job?: string; against?: string }>(runId, "identities", {});
  const start = useMutation({
    mutationFn: async (against: File[] | string) => {
      const candidates: Schemas["Candidates"] = Array.isArray(against)
        ? { vcf: await upload(against.map((file) => ({ path: file.name, file }))) }
        : { other_run: against };
      const params = runPath(runId);
      return body(client.POST("/api/runs/{run_id}/identities", { params, body: candidates }));
    },
    onSuccess: (job, against) =>
      setLast({
        job: job.id,
        against: Array.isArray(against)
          ? against.map((file) => file.name).join(", ")
          : others?.find(({ id }) => id === against)?.name,
      }),
  });
  const job = useJob(start, last.job);
  const matches = job.result?.matches as Match[] | undefined;
  if (!offered) return null;
  return (
    <Card
      title="Who are the learned donors?"
      help="The LOD is log₁₀ of how much better the closest sample explains the cells than a relative or a stranger would. In brackets is the agreement beyond chance: near 100% for one person, 50% for close relatives and 0% for others."
    >
      <div className="halves">
        <Field label="Match against a VCF">
          {(ids) => (
            <input
              {...ids}
              type="file"
              multiple
              onChange={({ target }) => target.files?.length && start.mutate([...target.files])}
            />
          )}
        </Field>
        <Field label="Or against the donors of">
          {(ids) => (
            <select {...ids} onChange={({ target }) => target.value && start.mutate(target.value)}>
              <option value="">Another run…</option>
              {others?.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </select>
          )}
        </Field>
      </div>
      <JobStatus job={job} label="Matching donors" />
      {matches && (
        <table aria-label="Matches of the learned donors">
          <caption className="muted small">Against {last.against}</caption>
          <thead>
            <tr>
              {["Donor", "Match", "Closest", "LOD", "Runner-up", "Sites"].map((title) => (
                <th key={title} scope="col">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {matches.map((match) => (
              <tr key={match.donor}>
                <th scope="row">{match.donor}</th>
                <td>{VERDICTS[match.verdict] ?? capitalised(match.verdict)}</td>
                <td>{described(match.closest, match.agreement)}</td>
                <td>{match.lod?.toFixed(1) ?? "–"}</td>
                <td>{described(match.runner_up, match.runner_up_agreement)}</td>
                <td>{formatCount(match.sites)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}
