import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { apiUrl, body, client, type Schemas } from "../../api/client";
import { Button, Card, Field, formatCount } from "../../ui";
import { upload } from "../../uploads/tus";
import { same } from "../cutoffs/address";
import { NumberInput } from "../cutoffs/NumberInput";
import type { Cutter } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { JobStatus, useJob } from "../jobs";
import { runPath, type Frame, type Scope } from "../types";
import { useKept } from "../useKept";

type Request = Schemas["LinksRequest"];
type Link = { gene: string; peak: string; distance: number; r: number; fdr: number };
type Result = { summary: string; surest: Link[]; frames: Frame[]; no_groups?: string };

export function Links({ scope, cutter }: { scope: Scope; cutter: Cutter }) {
  const { runId, dashboard, cutoffs } = scope;
  const [chosen, choose] = useKept<Request>(runId, "links/settings", {
    method: "clusters",
    counts: "raw",
    threshold: dashboard.middle_rho,
  });
  const [last, setLast] = useKept<{ job?: string; asked?: unknown; gtf?: string }>(
    runId,
    "links/job",
    {},
  );
  const [file, setFile] = useState<File>();
  const asked = { ...chosen, cutoffs, labelling: dashboard.labelling };
  const start = useMutation({
    mutationFn: async () => {
      const [gtf] = file ? await upload([{ path: file.name, file }]) : [last.gtf];
      const request = { params: runPath(runId), body: { ...chosen, cutoffs, gtf } };
      const { id } = await body(client.POST("/api/runs/{run_id}/links", request));
      return { job: id, asked, gtf };
    },
    onSuccess: setLast,
    onError: () => setLast({}), // the GTF of last time may have been deleted
  });
  const job = useJob(start, last.job);
  const result = job.result as Result | null | undefined;

  const select = (label: string, key: "method" | "counts", options: Record<string, string>) => (
    <Field label={label}>
      {(ids) => (
        <select
          {...ids}
          value={chosen[key]}
          onChange={({ target }) => choose({ ...chosen, [key]: target.value })}
        >
          {Object.entries(options).map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );

  return (
    <>
      <Card
        title="Gene-peak links"
        help="Tests each gene that a tenth of the kept nuclei have against the peaks within 500 kb of its start. It then tests matched groups with little and much soup, to show what the soup costs."
      >
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            start.mutate();
          }}
        >
          <div className="row link-settings">
            {select("Test", "method", {
              clusters: `Within ${dashboard.cell_type_noun}s`,
              signac: "Across all nuclei, as Signac",
            })}
            {select("Counts", "counts", { raw: "Raw", corrected: "Corrected" })}
            <Field label="GTF, if the run has none">
              {(ids) => (
                <input {...ids} type="file" onChange={({ target }) => setFile(target.files?.[0])} />
              )}
            </Field>
          </div>
          <div className="row">
            Part the groups at ρ =
            <NumberInput
              label="Threshold between the groups"
              value={chosen.threshold ?? dashboard.middle_rho}
              onChange={(value) => choose({ ...chosen, threshold: value ?? dashboard.middle_rho })}
            />
            <Button type="submit" variant="primary" disabled={job.working}>
              Find links
            </Button>
          </div>
        </form>
        <JobStatus job={job} label="Testing gene-peak pairs" />
        {result && (
          <div className="stack tight" role="status">
            <p>{result.summary}</p>
            {result.no_groups && <p>Little and much soup cannot be compared. {result.no_groups}</p>}
            {!same(last.asked, asked) && (
              <p className="small">
                The settings or cutoffs have changed since. Find the links again to update them.
              </p>
            )}
          </div>
        )}
      </Card>
      {!!result?.frames.length && (
        <div className="figures">
          {result.frames.map((frame) => (
            <Figure
              key={frame.id}
              {...{ frame, cutter }}
              limits={dashboard.limits}
              prefix={dashboard.file_prefix}
            />
          ))}
        </div>
      )}
      {result && <Surest links={result.surest} href={`/api/runs/${runId}/links/${last.job}`} />}
    </>
  );
}

function Surest({ links, href }: { links: Link[]; href: string }) {
  return (
    <Card
      title={links.length ? "The surest links" : "No links were found"}
      actions={
        <a className="button" download href={apiUrl(href)}>
          Download all pairs
        </a>
      }
    >
      {!!links.length && (
        <div className="scrolls">
          <table className="listing" aria-label="The surest links">
            <thead>
              <tr>
                {["Gene", "Peak", "Distance (bp)", "r", "FDR"].map((title, column) => (
                  <th key={title} scope="col" className={column > 1 ? "number" : undefined}>
                    {title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {links.map(({ gene, peak, distance, r, fdr }) => (
                <tr key={`${gene} ${peak}`}>
                  <th scope="row">{gene}</th>
                  <td>{peak}</td>
                  <td className="number">{formatCount(distance)}</td>
                  <td className="number">{r.toFixed(2)}</td>
                  <td className="number">{fdr.toExponential(0)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Card>
  );
}
