import { useSearchParams } from "react-router";
import { api, body, client } from "../api/client";
import { DemoButton } from "../runs/DemoButton";
import { on, type Run } from "../runs/queries";
import { formatBytes, Page } from "../ui";
import { useChecks } from "./checks";
import { ChecksCard } from "./ChecksCard";
import { DonorsCard } from "./DonorsCard";
import { FilesCard } from "./FilesCard";
import { Guide } from "./Guide";
import { bytesToSend, inRole, type Item } from "./items";
import { KeptNotice } from "./KeptNotice";
import { awaited, overfilled, planOf } from "./plan";
import { StartButtons } from "./StartButtons";
import { StartCard } from "./StartCard";
import { useDraft } from "./useDraft";
import "./intake.css";

const nameOf = (items: Item[]) =>
  [
    "rna_bam",
    "atac_bam",
    "cellsnp",
    "atac_cellsnp",
    "fragments",
    "matrix",
    "hashtags",
    "antibodies",
  ]
    .flatMap((role) => inRole(items, role))
    .find((item) => item.runName)?.runName;

function NewRunForm({ earlier }: { earlier?: Run }) {
  const draft = useDraft(earlier, false);
  const { items, donors, values } = draft;
  const plan =
    awaited(items) ??
    overfilled(items, draft.roles) ??
    planOf(items, donors?.length !== 0, values.pool_size);
  const checks = useChecks(items, values, plan.isComplete && !!(donors || draft.donorsError));
  const toSend = bytesToSend(items);

  return (
    <Page title="New run" actions={<DemoButton />}>
      <div className="columns">
        <div className="stack">
          <KeptNotice draft={draft} />
          <FilesCard
            items={items}
            setItems={draft.setItems}
            roles={draft.roles}
            help="Each file gets its role from its content. Change any that is wrong."
          />
          {draft.hasDonors && <DonorsCard draft={draft} />}
          {items.length > 0 && (
            <StartCard
              draft={draft}
              suggestedName={nameOf(items) ?? earlier?.name ?? ""}
              create={(run) => body(client.POST("/api/runs", { body: run }))}
            >
              <StartButtons
                plan={plan}
                checks={checks}
                action={toSend > 0 ? `Upload ${formatBytes(toSend)} and start` : "Start the run"}
              />
            </StartCard>
          )}
        </div>
        {plan.isComplete ? <ChecksCard checks={checks} /> : <Guide />}
      </div>
    </Page>
  );
}

function LikeEarlier({ runId }: { runId: string }) {
  return <NewRunForm earlier={api.useSuspenseQuery("get", "/api/runs/{run_id}", on(runId)).data} />;
}

export function NewRunPage() {
  const like = useSearchParams()[0].get("like");
  return like ? <LikeEarlier key={like} runId={like} /> : <NewRunForm />;
}
