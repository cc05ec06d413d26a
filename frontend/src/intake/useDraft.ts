/** The state of a form for a new run or a new fit. */

import { useEffect, useState, type SetStateAction } from "react";
import { useLocation } from "react-router";
import type { Run } from "../runs/queries";
import { useTransfers } from "../uploads/transfers";
import { useDonors } from "./checks";
import { typedOf, useRunForm, valuesOf, type Typed } from "./form";
import { inRole, itemsOfRun, type Item } from "./items";
import { dropDraft, keepDraft, keptDraft, type Filled } from "./keptDrafts";
import { hasAlleles } from "./plan";

export type Draft = ReturnType<typeof useDraft>;

/** What is filled in: as the user left it, or else as `start` has it. */
function useFilled(start: Pick<Filled, "typed" | "ticked" | "items">) {
  const { pathname, search } = useLocation();
  const uploads = useTransfers().map(({ id }) => `/uploads/${id}`);
  const [blank] = useState((): Filled => ({
    ...start,
    id: String(Date.now()),
    form: pathname + search,
    name: "",
  }));
  const [filled, setFilled] = useState(() => keptDraft(blank.form, uploads) ?? blank);
  useEffect(() => {
    if (filled !== blank) keepDraft(filled);
  }, [filled, blank]);
  return {
    filled,
    setFilled,
    wasKept: filled.id !== blank.id,
    startOver() {
      dropDraft(filled.id);
      setFilled(blank);
    },
  };
}

/** It starts out like `earlier`. A new fit may change only what comes after counting. */
export function useDraft(earlier: Run | undefined, isRefit: boolean) {
  const form = useRunForm();
  const roles = form.roles.filter((role) => !isRefit || role.in_fit);
  const { filled, setFilled, wasKept, startOver } = useFilled({
    items: earlier ? itemsOfRun(earlier, roles) : [],
    typed: earlier ? typedOf(earlier.settings) : {},
    ticked: earlier?.settings.donors ?? [],
  });
  const { id, name, items, typed } = filled;
  const change = (changes: Partial<Filled>) => setFilled((old) => ({ ...old, ...changes }));
  const { data: donors, error: donorsError } = useDonors(items, isRefit ? earlier?.id : undefined);

  // Only what the form shows is sent. What it hides is remembered, in case it is shown again.
  const hasDonors = isRefit ? earlier?.overview?.donors !== 0 : hasAlleles(items);
  const isHidden = (setting: string) =>
    (isRefit && form.count_settings.includes(setting)) || (!hasDonors && setting === "pool_size");
  const settings = form.settings.filter((setting) => !isHidden(setting.name));
  const hasDonorList = inRole(items, "donor_list").length > 0;
  const everTicked = hasDonors && !hasDonorList ? filled.ticked : [];
  const ticked = everTicked.filter((donor) => donors?.includes(donor) ?? true);
  return {
    id,
    wasKept,
    startOver,
    roles,
    settings,
    name,
    setName: (next: string) => change({ name: next }),
    items,
    setItems: (next: SetStateAction<Item[]>) =>
      setFilled((old) => ({ ...old, items: typeof next === "function" ? next(old.items) : next })),
    typed,
    setTyped: (next: Typed) => change({ typed: next }),
    hasDonors,
    donors,
    donorsError,
    hasDonorList,
    ticked,
    /** Ticked in a VCF that has since been replaced. */
    lostTicks: everTicked.filter((donor) => !ticked.includes(donor)),
    setTicked: (next: string[]) => change({ ticked: next }),
    values: valuesOf(settings, typed, ticked),
  };
}
