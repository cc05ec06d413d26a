import { Link, useParams } from "react-router";
import { api, body, client, type Schemas } from "../api/client";
import { on } from "../runs/queries";
import { Card, Notice, Page } from "../ui";
import { useChecks } from "./checks";
import { ChecksCard } from "./ChecksCard";
import { DonorsCard } from "./DonorsCard";
import { FilesCard } from "./FilesCard";
import { inRole } from "./items";
import { KeptNotice } from "./KeptNotice";
import { awaited, lackingDonors, overfilled } from "./plan";
import { StartButtons } from "./StartButtons";
import { StartCard } from "./StartCard";
import { useDraft } from "./useDraft";
import "./intake.css";

const READY = { isComplete: true, text: "Your tables and saved sets go along to the new fit." };

/** On a finished run, or in place of a new fit that failed. */
export function RefitPage() {
  const { data: parent } = api.useSuspenseQuery(
    "get",
    "/api/runs/{run_id}",
    on(useParams().runId!),
  );
  const draft = useDraft(parent, true);
  const { items, values } = draft;
  const isDone = parent.state === "done";
  const given = parent.inputs.filter(({ role }) => draft.roles.some(({ name }) => name === role));
  const deleted = given.filter(({ file_id, role }) => !file_id && !inRole(items, role).length);
  // The server keeps a role that is not named, so one whose files were removed is named empty.
  const emptied = Object.fromEntries(given.map(({ role }) => [role, []]));
  // Only results tell whether the counts have alleles. Without them, the checks do.
  const needsDonors = isDone && draft.hasDonors;
  const plan =
    awaited(items) ??
    overfilled(items, draft.roles) ??
    lackingDonors(!needsDonors || draft.donors?.length !== 0, values.pool_size) ??
    READY;
  const isReady = plan.isComplete && !!(draft.donors || draft.donorsError);
  const checks = useChecks(items, values, isReady, { run_id: parent.id, stored: emptied });

  function create(run: Schemas["NewRun"]) {
    const refit = { ...run, inputs: { ...emptied, ...run.inputs } };
    return body(client.POST("/api/runs/{run_id}/refit", { ...on(parent.id), body: refit }));
  }

  return (
    <Page
      title="Fit again"
      lead={
        <>
          {isDone ? "On the counts of" : "In place of"}{" "}
          <Link to={`/runs/${parent.id}`}>{parent.name}</Link>
        </>
      }
    >
      <div className="columns">
        <div className="stack">
          <KeptNotice draft={draft} />
          {draft.hasDonors && <DonorsCard draft={draft} />}
          <FilesCard
            items={items}
            setItems={draft.setItems}
            roles={draft.roles}
            help="Other genotypes, a list of barcodes to test, or cell types."
          />
          <StartCard
            draft={draft}
            suggestedName={isDone ? `${parent.name} (new fit)` : parent.name}
            create={create}
          >
            {deleted.map(({ name }, index) => (
              <Notice key={index} tone="warning">
                <strong>{name}</strong> has been deleted. Add it again, or the new fit goes without
                it.
              </Notice>
            ))}
            <StartButtons plan={plan} checks={checks} action="Start the new fit" />
          </StartCard>
        </div>
        <div className="stack">
          {plan.isComplete && <ChecksCard checks={checks} />}
          <Card title="What a new fit does" className="guide">
            <p className="muted">
              It assigns droplets and estimates their ambient fractions again, with other donors or
              settings. The BAMs are not read again, so they need not be on the server.
            </p>
            <p className="muted">
              The result is a new run, and this one stays as it is. Only the SNPs that were counted
              can be used: to count others, or with other read filters,{" "}
              <Link to={`/new?like=${parent.id}`}>start a new run</Link>.
            </p>
          </Card>
        </div>
      </div>
    </Page>
  );
}
