import { Card, ErrorNotice, Loading, Notice } from "../ui";
import { DonorPicker } from "./DonorPicker";
import { inRole } from "./items";
import { SettingFields } from "./SettingFields";
import type { Draft } from "./useDraft";

function Donors({ draft }: { draft: Draft }) {
  const { donors } = draft;
  if (draft.donorsError) return <ErrorNotice error={draft.donorsError} />;
  if (inRole(draft.items, "vcf").some((vcf) => vcf.isAwaited)) {
    const ticks = draft.ticked.length > 0 && ` Still ticked: ${draft.ticked.join(", ")}.`;
    return <p className="muted">The donors are listed once the VCF is added again.{ticks}</p>;
  }
  if (!donors) return <Loading />;
  if (donors.length === 0) {
    return (
      <>
        <p className="muted">
          No genotypes are given. The run can learn the donors from the cells, and names them
          unknown1, unknown2 and so on.
        </p>
        <SettingFields
          settings={draft.settings.filter(({ name }) => name === "pool_size")}
          typed={draft.typed}
          onChange={draft.setTyped}
        />
      </>
    );
  }
  if (draft.hasDonorList) return <p className="muted">Your list of pooled donors names them.</p>;
  return <DonorPicker donors={donors} ticked={draft.ticked} onChange={draft.setTicked} />;
}

export function DonorsCard({ draft }: { draft: Draft }) {
  return (
    <Card
      title="Donors in the pool"
      help={
        !!draft.donors?.length &&
        "Cells of a donor who is not in the VCF are found, and kept apart."
      }
    >
      <Donors draft={draft} />
      {draft.lostTicks.length > 0 && (
        <Notice tone="warning">
          Ticked before, but not in the VCF now: <strong>{draft.lostTicks.join(", ")}</strong>.
        </Notice>
      )}
    </Card>
  );
}
