import { api, body, client } from "../api/client";
import { ErrorNotice, Loading } from "../ui";
import { NO_CUTOFFS } from "./cutoffs/address";
import { Controls, CutoffsError } from "./cutoffs/Controls";
import { SavedSets } from "./cutoffs/SavedSets";
import { useCutoffs } from "./cutoffs/useCutoffs";
import { Figure } from "./figures/Figure";
import { MapTab, OwnCoordinates } from "./map/MapTab";
import { Summary } from "./Summary";
import { Tabs, useChosenTab } from "./Tabs";
import { Differential } from "./tabs/Differential";
import { DropletTable } from "./tabs/DropletTable";
import { Exports } from "./tabs/Exports";
import { Feature } from "./tabs/Feature";
import { Identities } from "./tabs/Identities";
import { Links } from "./tabs/Links";
import { Matched } from "./tabs/Matched";
import { Suggestions } from "./tabs/Suggestions";
import { LabelTables, OtherTools } from "./tabs/Tables";
import { Verification } from "./tabs/Verification";
import { TallyPanel } from "./TallyPanel";
import { runPath, type Dashboard, type Section } from "./types";
import { useLatest } from "./useLatest";

export function RunDashboard({ runId }: { runId: string }) {
  const params = runPath(runId);
  // The run page asks for this ahead of time, and that answer will do.
  const dashboard = api.useQuery(
    "get",
    "/api/runs/{run_id}/dashboard",
    { params },
    { staleTime: 5000 },
  );
  const run = api.useQuery("get", "/api/runs/{run_id}", { params });
  if (dashboard.error) return <ErrorNotice error={dashboard.error} />;
  if (!dashboard.data) return <Loading>Loading the droplets…</Loading>;
  return (
    <Loaded
      key={runId}
      runId={runId}
      mine={run.data?.mine ?? false}
      dashboard={dashboard.data}
      version={dashboard.dataUpdatedAt}
    />
  );
}

interface Props {
  runId: string;
  mine: boolean;
  dashboard: Dashboard;
  /** Changes when a table is added or removed, and with it the figures. */
  version: number;
}

const comparable = ({ conditions, donors, cell_types }: Dashboard) => ({
  condition: conditions,
  donor: donors.filter(({ status }) => status !== "absent").map(({ name }) => name),
  cell_type: cell_types,
});

function Loaded({ runId, mine, dashboard, version }: Props) {
  const params = runPath(runId);
  const cutter = useCutoffs(NO_CUTOFFS, dashboard.keys);
  const { cutoffs } = cutter;
  const subject = { kind: "run", id: runId } as const;
  const scope = { runId, subject, mine, dashboard, cutoffs };

  const tabs = Object.entries({
    // A run of hashtags alone opens on them.
    ...(!dashboard.sections.ambient && dashboard.sections.hashtags && { hashtags: "" }),
    ...dashboard.sections,
    ...(dashboard.with_features.length > 1 && { links: "Links" }),
    ...(dashboard.sections.ambient && { verification: "Verification" }),
    droplets: "Droplets",
    export: "Export",
  });
  const [tab, choose] = useChosenTab(tabs);
  const section = tab in dashboard.sections ? (tab as Section) : null;

  const frames = useLatest({ section, bound: cutoffs.bound, version }, async ({ bound }) =>
    section
      ? body(
          client.GET("/api/runs/{run_id}/frames", {
            params: { ...params, query: { section, bound } },
          }),
        )
      : [],
  );
  const view = useLatest({ cutoffs, section, version }, () =>
    body(client.POST("/api/runs/{run_id}/view", { params, body: { cutoffs, section } })),
  );
  // A patch fits only the frames of its own section, bound and version.
  const asked = view.request;
  const fits =
    asked?.section === section &&
    frames.request?.section === section &&
    frames.request.bound === asked.cutoffs.bound &&
    frames.request.version === asked.version;
  const error = view.error ?? frames.error;

  return (
    <div className="dashboard">
      <Controls
        cutter={cutter}
        limits={dashboard.limits}
        suggestions={dashboard.suggestions[cutoffs.bound]}
        testedDoublets={dashboard.tested_doublets}
      >
        <SavedSets {...{ subject, mine, cutter }} keys={dashboard.keys} />
      </Controls>
      <div className="stack centre">
        <Summary alerts={dashboard.alerts} headlines={dashboard.headlines} />
        <Tabs tabs={tabs} chosen={tab} onChoose={choose} label="Views of the run">
          <CutoffsError error={error} cutter={cutter} />
          {tab === "choosing" && <Suggestions scope={scope} cutter={cutter} />}
          {tab === "tools" && <OtherTools scope={scope} />}
          {tab === "map" && <MapTab {...{ scope, cutter, version }} />}
          {section && !fits && !error && <Loading />}
          {section && fits && !!frames.data?.length && (
            <div className="figures">
              {frames.data.map((frame) => (
                <Figure
                  key={frame.id}
                  frame={frame}
                  prefix={dashboard.file_prefix}
                  patch={view.data?.patches[frame.id]}
                  cutter={cutter}
                  limits={dashboard.limits}
                />
              ))}
            </div>
          )}
          {/* Kept mounted, so that an upload can go on during a look at another tab. */}
          <div className="stack" hidden={tab !== "choosing"}>
            <LabelTables scope={scope} />
            <Differential
              key={dashboard.labelling}
              {...{ subject, dashboard, cutter }}
              names={comparable(dashboard)}
              ifNoGroups="This needs two groups: add cell types above."
            />
          </div>
          <div className="stack" hidden={tab !== "calls"}>
            <Identities scope={scope} />
          </div>
          <div className="stack" hidden={tab !== "map"}>
            <OwnCoordinates scope={scope} />
          </div>
          {tab === "soup" && <Feature scope={scope} cutter={cutter} />}
          {tab === "choosing" && <Matched scope={scope} />}
          {tab === "links" && <Links scope={scope} cutter={cutter} />}
          {tab === "verification" && <Verification scope={scope} cutter={cutter} />}
          {tab === "droplets" && <DropletTable scope={scope} />}
          {tab === "export" && <Exports scope={scope} />}
        </Tabs>
      </div>
      {view.data && !view.error && (
        <TallyPanel scope={scope} cutter={cutter} tally={view.data.tally} pending={view.pending} />
      )}
    </div>
  );
}
