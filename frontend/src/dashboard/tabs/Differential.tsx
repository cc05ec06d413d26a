import { api, type Schemas } from "../../api/client";
import { TRAITS } from "../../api/modalities";
import { about, route, type Subject } from "../../api/subject";
import { Button, Card, Field, toggled } from "../../ui";
import { same } from "../cutoffs/address";
import type { Cutter } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { JobStatus, useJob } from "../jobs";
import { capitalised, type Dashboard, type Frame } from "../types";
import { useKept } from "../useKept";

type Contrast = Schemas["Contrast"];
type By = Contrast["by"];
type Tested = { job: string; contrast: Contrast };

interface Props {
  subject: Subject;
  dashboard: Pick<
    Dashboard,
    "cell_types" | "cell_type_noun" | "with_features" | "labelling" | "limits" | "file_prefix"
  >;
  cutter: Cutter;
  /** The groups that can be compared. */
  names: Partial<Record<By, string[]>>;
  ifNoGroups: string;
}

export function Differential({ subject, dashboard, cutter, ifNoGroups, ...props }: Props) {
  const { cutoffs } = cutter;
  const names = { condition: [], donor: [], cell_type: [], ...props.names };
  const nouns = { condition: "condition", donor: "donor", cell_type: dashboard.cell_type_noun };
  const kinds = (Object.keys(names) as By[]).filter((by) => names[by].length > 1);
  const startOf = (by: By) => ({
    by,
    first: names[by].slice(0, 1),
    second: names[by].slice(1, 2),
    within: null as string | null,
  });
  // Groups and answers belong to the tables that they were made with.
  const kept = `differential/${dashboard.labelling}`;
  const [groups, setGroups] = useKept(subject.id, `${kept}/groups`, startOf(kinds[0] ?? "donor"));
  const [modality, setModality] = useKept(
    subject.id,
    "features",
    dashboard.with_features[0] ?? "rna",
  );
  const [tested, setTested] = useKept<Tested | null>(subject.id, `${kept}/job`, null);
  const contrast = { ...groups, modality, cutoffs: { ...cutoffs, [`max_rho_${modality}`]: null } };

  // A study's contrast is a run's, by condition alone.
  const path = route(subject, "/differential") as "/api/runs/{run_id}/differential";
  const start = api.useMutation("post", path, {
    onSuccess: ({ id }, { body }) => setTested({ job: id, contrast: body }),
  });
  const job = useJob(start, tested?.job);
  const frame = job.result?.frame as Frame | undefined;
  const title = "What a cutoff does to a comparison";

  if (!dashboard.with_features.length) {
    return (
      <Card
        title={title}
        help={`This needs gene or peak counts, which this ${subject.kind} does not have.`}
      />
    );
  }
  if (!kinds.length) {
    return <Card title={title} help={ifNoGroups} />;
  }

  const side = (key: "first" | "second", other: "first" | "second") => (
    <fieldset>
      <legend>{capitalised(key)} group</legend>
      <div className="group-choices">
        {names[groups.by].map((name) => (
          <label key={name} className="choice">
            <input
              type="checkbox"
              checked={groups[key].includes(name)}
              onChange={() =>
                setGroups({
                  ...groups,
                  [key]: toggled(groups[key], name),
                  [other]: groups[other].filter((each) => each !== name),
                })
              }
            />
            <span className="group-name">{name}</span>
          </label>
        ))}
      </div>
    </fieldset>
  );

  return (
    <Card
      title={title}
      help="Counts the genes or peaks that differ between two groups, at a range of cutoffs."
    >
      <div className="halves">
        <form
          className="stack contrast"
          onSubmit={(event) => {
            event.preventDefault();
            start.mutate({ ...about(subject), body: contrast });
          }}
        >
          <div className="row">
            <Field label="Compare">
              {(ids) => (
                <select
                  {...ids}
                  value={groups.by}
                  onChange={(e) => setGroups(startOf(e.target.value as By))}
                >
                  {kinds.map((by) => (
                    <option key={by} value={by}>
                      {capitalised(nouns[by])}s
                    </option>
                  ))}
                </select>
              )}
            </Field>
            {groups.by !== "cell_type" && dashboard.cell_types.length > 1 && (
              <Field label="Within">
                {(ids) => (
                  <select
                    {...ids}
                    value={groups.within ?? ""}
                    onChange={(e) => setGroups({ ...groups, within: e.target.value || null })}
                  >
                    <option value="">All cells</option>
                    {dashboard.cell_types.map((name) => (
                      <option key={name} value={name}>
                        {name}
                      </option>
                    ))}
                  </select>
                )}
              </Field>
            )}
            <Field label="Features">
              {(ids) => (
                <select
                  {...ids}
                  value={modality}
                  onChange={(e) => setModality(e.target.value as typeof modality)}
                >
                  {dashboard.with_features.map((m) => (
                    <option key={m} value={m}>
                      {TRAITS[m].features}
                    </option>
                  ))}
                </select>
              )}
            </Field>
          </div>
          {side("first", "second")}
          {side("second", "first")}
          <div className="row">
            <Button
              type="submit"
              variant="primary"
              disabled={!groups.first.length || !groups.second.length}
            >
              Test at each cutoff
            </Button>
          </div>
        </form>
        <div className="stack tight">
          <JobStatus job={job} label="Testing features" />
          {frame && (
            <Figure
              frame={frame}
              cutter={cutter}
              limits={dashboard.limits}
              prefix={dashboard.file_prefix}
            />
          )}
          {frame && !same(tested?.contrast, contrast) && (
            <p className="small" role="status">
              The groups or other cutoffs have changed since this was drawn. Test again to update
              it.
            </p>
          )}
        </div>
      </div>
    </Card>
  );
}
