import { same } from "../cutoffs/address";
import { among, Groups } from "../Groups";
import { cutLink } from "../links";
import { TallyFrame } from "../TallyPanel";
import type { StudyScope, StudyTally } from "./types";

interface Props extends StudyScope {
  tally: StudyTally;
  pending: boolean;
}

export function StudyTallyPanel({ study, dashboard, cutter, tally, pending }: Props) {
  const { cutoffs, set } = cutter;
  const isLibrary = (name: string) => dashboard.libraries.some((each) => each.name === name);
  const known = {
    exclude_donors: among(tally.donors, cutoffs.exclude_donors),
    exclude_samples: among(tally.samples ?? [], cutoffs.exclude_samples),
    exclude_cell_types: among(tally.cell_types, cutoffs.exclude_cell_types),
    exclude_captures: among(tally.captures ?? [], cutoffs.exclude_captures),
    exclude_libraries: cutoffs.exclude_libraries.filter(isLibrary),
    exceptions: Object.fromEntries(
      Object.entries(cutoffs.exceptions).filter(([name]) => isLibrary(name)),
    ),
  };
  const isStale = tally.warnings.length > 0 && !same({ ...cutoffs, ...known }, cutoffs);
  return (
    <TallyFrame
      {...{ tally, pending }}
      onForget={isStale ? () => set(known) : undefined}
      barcodes={cutLink(study, "exports/barcodes.zip", cutoffs)}
    >
      <Groups
        noun={dashboard.cell_type_noun}
        groups={tally.cell_types}
        excluded={cutoffs.exclude_cell_types}
        onChange={(keys) => set({ exclude_cell_types: keys })}
      />
      <Groups
        noun="capture"
        groups={tally.captures ?? []}
        excluded={cutoffs.exclude_captures}
        onChange={(keys) => set({ exclude_captures: keys })}
      />
      <Groups
        noun="donor"
        groups={tally.donors}
        excluded={cutoffs.exclude_donors}
        onChange={(keys) => set({ exclude_donors: keys })}
      />
      <Groups
        noun="sample"
        groups={tally.samples ?? []}
        excluded={cutoffs.exclude_samples}
        onChange={(keys) => set({ exclude_samples: keys })}
      />
    </TallyFrame>
  );
}
