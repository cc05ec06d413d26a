import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas } from "../api/client";
import { pageOf } from "../api/subject";
import { DeleteRun } from "../runs/DeleteRun";
import type { RunOrStudy } from "../runs/queries";
import { Button, Card, ErrorNotice, formatBytes, formatTime, Loading, Page } from "../ui";
import { Uploads } from "./Uploads";
import "./account.css";

function Usage({ usage }: { usage: Schemas["Usage"] }) {
  const used = usage.uploads + usage.results;
  const room = Math.max(0, Math.min(usage.free, (usage.quota ?? Infinity) - used));
  const figures = { Uploads: usage.uploads, Results: usage.results, "Room left": room };
  const limit =
    usage.quota === null ? "You have no quota." : `Your quota is ${formatBytes(usage.quota)}.`;
  return (
    <Card
      title="Disk use"
      help={`${limit} Files that are read in place on the server do not count.`}
    >
      <dl className="usage">
        {Object.entries(figures).map(([name, bytes]) => (
          <div key={name}>
            <dt className="muted">{name}</dt>
            <dd>{formatBytes(bytes)}</dd>
          </div>
        ))}
      </dl>
      <progress aria-label="Share of your room that is used" value={used} max={used + room} />
    </Card>
  );
}

function Results({ runs }: { runs: RunOrStudy[] }) {
  const [doomed, setDoomed] = useState<RunOrStudy>();
  return (
    <Card title="Results" help="Droplet calls, counts and all that was derived from them.">
      {runs.length === 0 && <p className="muted">You have no runs.</p>}
      <ul className="plain-list stored">
        {runs.map((run) => (
          <li key={run.id}>
            <div>
              <Link to={pageOf(run)}>{run.name}</Link>
              <p className="muted small">
                {run.kind === "study" && "A study, without its runs · "}
                {formatTime(run.created_at)}
              </p>
            </div>
            <span className="number">{formatBytes(run.size)}</span>
            <Button
              variant="quiet"
              aria-label={`Delete the ${run.kind} ${run.name}`}
              onClick={() => setDoomed(run)}
            >
              Delete
            </Button>
          </li>
        ))}
      </ul>
      {doomed && <DeleteRun run={doomed} onClose={() => setDoomed(undefined)} />}
    </Card>
  );
}

const largestFirst = (a: { size: number }, b: { size: number }) => b.size - a.size;

export function StoragePage() {
  const usage = api.useQuery("get", "/api/account/usage");
  const files = api.useQuery("get", "/api/files");
  const runs = api.useQuery("get", "/api/runs");
  const studies = api.useQuery("get", "/api/studies");
  const error = usage.error ?? files.error ?? runs.error ?? studies.error;
  const all = runs.data && studies.data && [...runs.data, ...studies.data];
  const own = all?.filter((run) => run.mine).sort(largestFirst);
  return (
    <Page title="Storage">
      <ErrorNotice error={error} />
      {usage.data && files.data && own ? (
        <>
          <Usage usage={usage.data} />
          <div className="columns even">
            <Uploads files={files.data.filter((file) => !file.in_place).sort(largestFirst)} />
            <Results runs={own} />
          </div>
        </>
      ) : (
        !error && <Loading />
      )}
    </Page>
  );
}
