import { useState } from "react";
import { useNavigate, useParams, useSearchParams } from "react-router";
import { body, client, type Schemas } from "../api/client";
import { refreshRuns, useRuns, type Run } from "../runs/queries";
import { RunTable } from "../runs/RunTable";
import { Button, Card, ErrorNotice, Loading, Page, TextField, useSoleMutation } from "../ui";
import { DonorTableField, useDonorTable } from "./DonorTableField";
import { countLibraries, onStudy, useStudy, type Study } from "./queries";
import "../runs/runs.css";

/** A new fit takes the place of the run that it replaces, with its name and covariates. */
function librariesOf(runs: Run[], study?: Study): Schemas["NewLibrary"][] {
  const earlier = study?.libraries ?? [];
  const placeOf = (id: string | null) => earlier.findIndex(({ run_id }) => run_id === id);
  const taken = new Set(runs.map((run) => placeOf(run.id)));
  const placed = runs.map((run) => {
    const inherited = taken.has(placeOf(run.parent_id)) ? -1 : placeOf(run.parent_id);
    taken.add(inherited);
    const place = Math.max(placeOf(run.id), inherited);
    return { run, place: place < 0 ? earlier.length : place };
  });
  placed.sort(
    (a, b) =>
      a.place - b.place || a.run.name.localeCompare(b.run.name, undefined, { numeric: true }),
  );
  const names = new Set<string>();
  return placed.map(({ run, place }) => {
    const { name: wanted = run.name, covariates, expected, run_id } = earlier[place] ?? {};
    let name = wanted;
    for (let number = 2; names.has(name); number++) name = `${wanted.slice(0, 190)} (${number})`;
    names.add(name);
    return { name, run_id: run.id, covariates, expected: run_id === run.id ? expected : [] };
  });
}

function Form({ runs, study }: { runs: Run[]; study?: Study }) {
  const navigate = useNavigate();
  // All else in the address, such as cutoffs, goes on to the study's page.
  const [query] = useSearchParams();
  const [ticked, setTicked] = useState(
    study?.libraries.map(({ run_id }) => run_id) ?? query.get("runs")?.split(",") ?? [],
  );
  const [name, setName] = useState("");
  const donorTable = useDonorTable();
  const chosen = runs.filter(({ id }) => ticked.includes(id));
  const isListed = (run: Run) => !study || run.studies.some(({ id }) => id === study.id);
  const others = runs.filter((run) => !isListed(run));

  async function save() {
    const parts = { libraries: librariesOf(chosen, study), donor_table: donorTable.data?.given };
    const { id } = await body(
      study
        ? client.POST("/api/studies/{study_id}/change", { ...onStudy(study.id), body: parts })
        : client.POST("/api/studies", { body: { name, ...parts } }),
    );
    await refreshRuns();
    const passed = new URLSearchParams([...query].filter(([key]) => key !== "runs"));
    await navigate(`/studies/${id}?${passed}`);
  }
  const saving = useSoleMutation({ mutationFn: save }, { once: true });

  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        saving.mutate();
      }}
    >
      <div className="card">
        <div className="columns even">
          {!study && (
            <TextField
              label="Name of the study"
              maxLength={200}
              value={name}
              onChange={(event) => setName(event.target.value)}
            />
          )}
          <DonorTableField
            reading={donorTable}
            help={study && "If you choose none, the study keeps any that it has."}
          />
        </div>
        <ErrorNotice error={saving.error} />
        <div className="row">
          <Button
            type="submit"
            variant="primary"
            disabled={!chosen.length || donorTable.isUnusable || saving.isPending}
          >
            {study ? "Assemble the study again" : "Make the study"}
          </Button>
          <span className="muted" role="status">
            {chosen.length ? `of ${countLibraries(chosen.length)}` : "Tick its runs below."}
          </span>
        </div>
      </div>
      <Card
        title="Libraries"
        help={`Each is one of your own runs, and none is run again.${study ? " A new fit that you tick in place of its earlier run keeps the library's name." : ""}`}
      >
        <RunTable runs={runs.filter(isListed)} ticked={ticked} onTick={setTicked} />
        {!runs.length && <p className="muted">You have no runs.</p>}
      </Card>
      {others.length > 0 && (
        <Card title="Your other runs">
          <RunTable runs={others} ticked={ticked} onTick={setTicked} />
        </Card>
      )}
    </form>
  );
}

/** For a new study of runs that exist, and for changing what a study is made of. */
export function StudyForm() {
  const { studyId } = useParams();
  const [runs, study] = [useRuns(), useStudy(studyId)];
  const error = runs.error ?? study.error;
  // An earlier answer may lack runs, which would then be taken out of the study.
  const isReady = runs.isFetchedAfterMount && (!studyId || study.isFetchedAfterMount);
  return (
    <Page title={studyId ? `Change ${study.data?.name ?? "a study"}` : "A study of your runs"}>
      <ErrorNotice error={error} />
      {!isReady && !error && <Loading />}
      {isReady && runs.data && !study.error && (
        <Form runs={runs.data.filter(({ mine }) => mine)} study={study.data} />
      )}
    </Page>
  );
}
