import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { useSearchParams } from "react-router";
import type { Cutoffs, Dashboard } from "../types";
import { keyed, lifted, readCutoffs, sameCutoffs, withCutoffs } from "./address";

export interface Cutter<Some extends Cutoffs = Cutoffs> {
  cutoffs: Some;
  /** Those that cut nothing. */
  none: Some;
  /** A change that is still being dragged. It is not yet in the address, nor an undo step. */
  preview: (change: Partial<Some>) => void;
  set: (change: Partial<Some>) => void;
  undo?: () => void;
  redo?: () => void;
}

/** These have an undo of their own. A cutoff's box shows the cutoffs, and so follows theirs. */
const TYPED_INTO = "textarea, input:not([type=checkbox], [type=radio], .controls .number-input)";

export const isUndoKey = (event: Pick<KeyboardEvent, "ctrlKey" | "metaKey" | "key">) =>
  (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";

/** The cutoffs, which live in the page's address, and the steps that led to them. */
export function useCutoffs<Some extends Cutoffs>(
  none: Some,
  keys?: Dashboard["keys"],
): Cutter<Some> {
  const [query, setQuery] = useSearchParams();
  const now = useMemo(() => keyed(readCutoffs(query, none), keys), [query, none, keys]);
  const [steps, setSteps] = useState({ past: [] as Some[], future: [] as Some[] });
  const [dragged, preview] = useState<Partial<Some>>();

  function go(to: Some, past: Some[], future: Some[]) {
    setSteps({ past, future });
    setQuery(withCutoffs(query, to), { replace: true });
  }
  const { past, future } = steps;
  function set(change: Partial<Some>) {
    preview(undefined);
    const next = { ...now, ...change };
    if (!sameCutoffs(next, now)) go(next, [...past, now], []);
  }
  const [earlier, later] = [past.at(-1), future[0]];
  const undo = earlier && (() => go(earlier, past.slice(0, -1), [now, ...future]));
  const redo = later && (() => go(later, [...past, now], future.slice(1)));

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!isUndoKey(event) || event.defaultPrevented) return;
    if ((event.target as Element).matches(TYPED_INTO)) return;
    event.preventDefault();
    (event.shiftKey ? redo : undo)?.();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  }, []);

  const cutoffs = useMemo(() => ({ ...now, ...dragged }), [now, dragged]);
  return { cutoffs, none: { ...lifted(Object.keys(now)), ...none }, preview, set, undo, redo };
}
