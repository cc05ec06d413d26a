import { Link } from "react-router";
import { DemoButton } from "../runs/DemoButton";
import { isActive } from "../runs/queries";
import { activityOf, StateBadge } from "../runs/status";
import { Badge, Card, ErrorNotice, formatCount, formatTime, Loading, Page } from "../ui";
import { isStopped, librariesEnded, useStudies, type Study } from "./queries";
import "../runs/runs.css";

function Row({ study }: { study: Study }) {
  const { overview, libraries } = study;
  const stopped = libraries.filter(isStopped).length;
  return (
    <tr>
      <th scope="row">
        <Link to={`/studies/${study.id}`}>{study.name}</Link>
        {!study.mine && <p className="muted small">Shared by {study.owner}</p>}
        {study.readers.length > 0 && (
          <p className="muted small">Shared with {study.readers.join(", ")}</p>
        )}
      </th>
      <td>
        <StateBadge run={study} />
      </td>
      <td className="number">
        {libraries.length || "–"}
        {stopped > 0 && <p className="muted small">{stopped} stopped</p>}
      </td>
      {overview ? (
        <>
          <td className="number">{overview.donors ? formatCount(overview.donors) : "–"}</td>
          <td className="number">
            {overview.mix_ups ? (
              <Badge tone="refusal">{overview.mix_ups}</Badge>
            ) : (
              (overview.mix_ups ?? "–")
            )}
          </td>
        </>
      ) : (
        <td colSpan={2} className="muted small activity">
          {(isActive(study) && librariesEnded(study)) || activityOf(study)}
        </td>
      )}
      <td className="number muted">{formatTime(study.created_at)}</td>
    </tr>
  );
}

export function StudiesPage() {
  const { data: studies, error } = useStudies();
  if (!studies && !error) return <Loading />;
  const actions = (
    <>
      <DemoButton kind="study" />
      <Link className="button" to="/studies/new">
        From your runs
      </Link>
      <Link className="button primary" to="/new/sheet">
        From a sample sheet
      </Link>
    </>
  );
  return (
    <Page title="Studies" actions={actions}>
      <ErrorNotice error={error} />
      {studies?.length === 0 && (
        <Card title="Many libraries, one set of donors">
          <p className="muted">
            A study checks that each library holds the donors that it should, shows whether ambient
            contamination follows your conditions, applies one set of cutoffs, and gives you one
            object and the pseudobulk counts.
          </p>
        </Card>
      )}
      {!!studies?.length && (
        <div className="card">
          <div className="table-frame">
            <table className="run-table">
              <thead>
                <tr>
                  <th>Name</th>
                  <th>State</th>
                  {["Libraries", "Donors", "Mix-ups", "Started"].map((title) => (
                    <th key={title} className="number">
                      {title}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {studies.map((study) => (
                  <Row key={study.id} study={study} />
                ))}
              </tbody>
            </table>
          </div>
        </div>
      )}
    </Page>
  );
}
