import { useState, type MouseEventHandler, type ReactNode } from "react";
import { Link } from "react-router";
import { api, apiUrl, body, client, type Schemas } from "../../api/client";
import { ids, route, type Subject } from "../../api/subject";
import { NoWorker } from "../../runs/NoWorker";
import { Button, Card, ErrorNotice } from "../../ui";
import { withCutoffs } from "../cutoffs/address";
import { cutoffsQuery, cutLink } from "../links";
import { runPath, type Cutoffs, type Scope } from "../types";
import { useLatest } from "../useLatest";
import { prepareAndDownload, usePreparation } from "./preparing";

interface Downloads {
  subject: Subject;
  exports: Schemas["ExportView"][];
  cutoffs: Cutoffs;
}
type ExportProps = Schemas["ExportView"] & Omit<Downloads, "exports">;

/** Files of the whole run, which no cutoff changes. */
const RESULTS: Record<string, [string, string]> = {
  "corrected.h5": ["Corrected counts", "A 10x h5 with the expected ambient counts taken out."],
  "learned_genotypes.vcf.gz": [
    "Learned genotypes",
    "A VCF of the donors learned from their cells.",
  ],
  "droplets.tsv": ["Droplets", "The droplet table, as the run wrote it."],
  "donors.tsv": ["Donors", "Their shares of the cells and of the soup."],
  "summary.json": ["Summary", "Settings, versions, fitted values and alerts."],
};
const SHOWN = ["methods.txt", "load_scanpy.py", "load_seurat.R"];

interface DownloadProps {
  href: string;
  label: string;
  file: string;
  help?: string;
  onClick?: MouseEventHandler;
  children?: ReactNode;
}

function Download({ href, label, file, help, onClick, children }: DownloadProps) {
  return (
    <li>
      <a download href={href} onClick={onClick}>
        <strong>{label}</strong> <code>{file}</code>
      </a>
      <p className="muted small">{help}</p>
      {children}
    </li>
  );
}

function Export({ subject, cutoffs, heavy, ...link }: ExportProps) {
  const { state, done, noWorker, error } = usePreparation(subject, link.file) ?? {};
  const prepare: MouseEventHandler = (event) => {
    event.preventDefault();
    void prepareAndDownload(subject, link.file, cutoffs);
  };
  return (
    <Download
      {...link}
      href={cutLink(subject, `exports/${link.file}`, cutoffs)}
      onClick={heavy ? prepare : undefined}
    >
      {noWorker && <NoWorker />}
      {state && !noWorker && (
        <p className="small preparing" role="status">
          {state === "queued" ? "Waiting for its turn…" : "Preparing the file…"}
          <progress aria-label={`Preparing ${link.file}`} value={done || undefined} />
        </p>
      )}
      <ErrorNotice error={error} />
    </Download>
  );
}

export function ExportGroups({ exports, ...scope }: Downloads) {
  const files = exports.filter(({ file }) => !SHOWN.includes(file));
  return (
    <div className="thirds">
      {[...new Set(files.map(({ group }) => group))].map((group) => (
        <div key={group}>
          <h3>{group}</h3>
          <ul className="plain-list downloads">
            {files
              .filter((each) => each.group === group)
              .map((each) => (
                <Export key={each.file} {...scope} {...each} />
              ))}
          </ul>
        </div>
      ))}
    </div>
  );
}

/** The exports that are short enough to show. */
export function ExportTexts({ exports, ...scope }: Downloads) {
  return exports
    .filter(({ file }) => SHOWN.includes(file))
    .map((each) => <Text key={each.file} {...scope} {...each} />);
}

export function Exports({ scope }: { scope: Scope }) {
  const { runId, subject, dashboard, cutoffs } = scope;
  const results = api.useQuery("get", "/api/runs/{run_id}/results", { params: runPath(runId) });
  const downloads = { subject, exports: dashboard.exports, cutoffs };
  const carried = withCutoffs(new URLSearchParams({ runs: runId }), cutoffs);
  return (
    <>
      <Card
        title="At these cutoffs"
        help="Each figure has its own SVG button."
        actions={scope.mine && <Link to={`/studies/new?${carried}`}>Apply them to a study</Link>}
      >
        <ExportGroups {...downloads} />
      </Card>
      <Card title="The whole run" help="These do not depend on the cutoffs.">
        <ul className="plain-list downloads thirds">
          {Object.entries(RESULTS)
            .filter(([file]) => results.data?.includes(file))
            .map(([file, [label, help]]) => (
              <Download
                key={file}
                href={apiUrl(`/api/runs/${runId}/results/${file}`)}
                {...{ file, label, help }}
              />
            ))}
        </ul>
        <ErrorNotice error={results.error} />
      </Card>
      <ExportTexts {...downloads} />
    </>
  );
}

function Text({ subject, cutoffs, file, label, help }: ExportProps) {
  const query = cutoffsQuery(cutoffs);
  const text = useLatest(query, () =>
    body(
      client.GET(route(subject, "/exports/{file}"), {
        params: { path: { ...ids(subject), file }, query },
        parseAs: "text",
      }),
    ),
  );
  const [copied, setCopied] = useState<string>();
  const copy = () =>
    navigator.clipboard.writeText(text.data ?? "").then(() => setCopied(text.data));
  return (
    <Card
      title={label}
      help={help}
      actions={
        <>
          {/* Browsers give the clipboard only to HTTPS and localhost. */}
          {window.isSecureContext && (
            <Button onClick={() => void copy()}>
              {copied && copied === text.data ? "Copied" : "Copy"}
            </Button>
          )}
          <a className="button" download href={cutLink(subject, `exports/${file}`, cutoffs)}>
            Download<span className="visually-hidden"> {file}</span>
          </a>
        </>
      }
    >
      <ErrorNotice error={text.error} />
      {file.endsWith(".txt") ? <p>{text.data}</p> : <pre className="snippet">{text.data}</pre>}
    </Card>
  );
}
