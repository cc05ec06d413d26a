import { Link } from "react-router";
import { isActive } from "../runs/queries";
import { RunProgress } from "../runs/RunProgress";
import { activityOf, StateBadge } from "../runs/status";
import { Card } from "../ui";
import { librariesEnded, type Study } from "./queries";
import "../runs/runs.css";

/** A study that is not done: its libraries, and then its own stages. */
export function StudyProgress({ study }: { study: Study }) {
  return (
    <div className="columns even">
      <RunProgress run={study} activity={isActive(study) && librariesEnded(study)} />
      {study.libraries.length > 0 && (
        <Card title="Libraries" help="One that fails is left out, and does not stop the others.">
          <div className="table-frame">
            <table className="run-table" aria-label="Libraries">
              <tbody>
                {study.libraries.map((library) => (
                  <tr key={library.run_id}>
                    <th scope="row">
                      <Link to={`/runs/${library.run_id}`}>{library.name}</Link>
                    </th>
                    <td>
                      <StateBadge run={library} />
                    </td>
                    <td className="muted small activity">
                      {library.state !== "done" && activityOf(library)}
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        </Card>
      )}
    </div>
  );
}
