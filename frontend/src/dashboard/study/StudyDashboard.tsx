import { api, body, client } from "../../api/client";
import { onStudy, type Study } from "../../studies/queries";
import { Card, ErrorNotice, FindingNotice, Loading } from "../../ui";
import { NO_STUDY_CUTOFFS } from "../cutoffs/address";
import { Controls, CutoffsError } from "../cutoffs/Controls";
import { SavedSets } from "../cutoffs/SavedSets";
import { useCutoffs } from "../cutoffs/useCutoffs";
import { Figure } from "../figures/Figure";
import { Summary } from "../Summary";
import { Tabs, useChosenTab } from "../Tabs";
import { Differential } from "../tabs/Differential";
import { ExportGroups, ExportTexts } from "../tabs/Exports";
import { Upload } from "../tabs/Tables";
import { useLatest } from "../useLatest";
import { Audit } from "./Audit";
import { Exceptions } from "./Exceptions";
import { Libraries } from "./Libraries";
import { StudyTallyPanel } from "./StudyTallyPanel";
import type { StudyScope } from "./types";

const TABS = Object.entries({
  identities: "Identities",
  libraries: "Libraries",
  ambient: "Ambient",
  conditions: "Compare conditions",
  export: "Export",
});

export function StudyDashboard({ study }: { study: Study }) {
  // The study's page asks for this ahead of time, and that answer will do.
  const { data, error } = api.useQuery(
    "get",
    "/api/studies/{study_id}/dashboard",
    onStudy(study.id),
    { staleTime: 5000, gcTime: 5000 },
  );
  if (error) return <ErrorNotice error={error} />;
  if (!data) return <Loading>Loading the libraries…</Loading>;
  return <Loaded key={data.labelling} study={study} dashboard={data} />;
}

function Loaded({ study, dashboard }: Omit<StudyScope, "cutter">) {
  const cutter = useCutoffs(NO_STUDY_CUTOFFS);
  const { cutoffs } = cutter;
  const { limits, file_prefix: prefix } = dashboard;
  const scope = { study, dashboard, cutter };
  const [tab, choose] = useChosenTab(TABS);

  const view = useLatest({ cutoffs, figures: tab === "ambient" }, (request) =>
    body(client.POST("/api/studies/{study_id}/view", { ...onStudy(study.id), body: request })),
  );
  const answer = view.error ? undefined : view.data;
  const downloads = { subject: study, exports: dashboard.exports, cutoffs };

  return (
    <div className="dashboard study">
      <Controls cutter={cutter} limits={limits} testedDoublets={dashboard.tested_doublets}>
        <Exceptions {...scope} />
        <SavedSets subject={study} mine={study.mine} cutter={cutter} />
      </Controls>
      <div className="stack centre">
        <Summary alerts={dashboard.alerts} headlines={dashboard.headlines}>
          {!!answer?.confounding.length && (
            <FindingNotice
              finding={{ message: answer.confounding.join(" "), remedy: dashboard.if_confounded }}
            />
          )}
        </Summary>
        <Tabs tabs={TABS} chosen={tab} onChoose={choose} label="Views of the study">
          <CutoffsError error={view.error} cutter={cutter} />
          {tab === "ambient" && view.request?.figures && answer && (
            <div className="figures">
              {answer.frames.map((frame) => (
                <Figure key={frame.id} {...{ frame, cutter, limits, prefix }} />
              ))}
            </div>
          )}
          {tab === "ambient" && !view.request?.figures && !view.error && <Loading />}
          {tab === "ambient" && (
            <Card title="Your cell types" help="They replace the shared clusters, also in exports.">
              <Upload
                scope={{ subject: study, mine: study.mine }}
                kind="cell_types"
                label="Cell types"
                help="A CSV or TSV with the cells' names, as in cells.h5ad, and a column headed cell_type."
              />
            </Card>
          )}
          {tab === "identities" && <Audit {...scope} />}
          {tab === "libraries" && <Libraries {...scope} tally={answer?.tally} />}
          {tab === "conditions" && (
            <Differential
              {...{ subject: study, dashboard, cutter }}
              names={{ condition: dashboard.conditions }}
              ifNoGroups="This needs two conditions: add a donor table with a column headed condition."
            />
          )}
          {tab === "export" && (
            <>
              <Card
                title="At these cutoffs"
                help="A large study's objects take minutes to build. Each figure has its own SVG button."
              >
                <ExportGroups {...downloads} />
              </Card>
              <ExportTexts {...downloads} />
            </>
          )}
        </Tabs>
      </div>
      {answer && <StudyTallyPanel {...scope} tally={answer.tally} pending={view.pending} />}
    </div>
  );
}
