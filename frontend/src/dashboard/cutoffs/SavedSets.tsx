import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, body, client, type Schemas } from "../../api/client";
import { about, ids, route, type Subject } from "../../api/subject";
import { Button, ErrorNotice } from "../../ui";
import type { Dashboard } from "../types";
import { useKept } from "../useKept";
import { keyed, sameCutoffs } from "./address";
import type { Cutter } from "./useCutoffs";

type CutoffSet = Schemas["CutoffSet"];
type Lost = CutoffSet & { fate: "Deleted" | "Replaced" };

interface Change {
  name: string;
  /** With none, the set is deleted. */
  cutoffs?: CutoffSet["cutoffs"];
  restores?: Lost;
}

interface Props {
  subject: Subject;
  mine: boolean;
  cutter: Cutter;
  keys?: Dashboard["keys"];
}

export function SavedSets({ subject, mine, cutter, keys }: Props) {
  const path = route(subject, "/cutoff-sets");
  const [typed, setTyped] = useState("");
  const [lost, setLost] = useKept<Lost[]>(subject.id, "lost sets", []);
  const sets = api.useQuery("get", path, about(subject));
  const whole = (set: CutoffSet["cutoffs"]) => keyed({ ...cutter.none, ...set }, keys);

  const change = useMutation({
    async mutationFn({ name, cutoffs, restores }: Change) {
      // Asked anew, since another window may have saved under this name.
      const saved = await body<CutoffSet[]>(client.GET(path, about(subject)));
      const earlier = saved.find((set) => set.name === name);
      const params = { path: ids(subject), query: { name } };
      if (cutoffs) await client.PUT(path, { params, body: cutoffs });
      else if (earlier) await client.DELETE(path, { params });
      const still = lost.filter((each) => each !== restores);
      if (earlier && !(cutoffs && sameCutoffs(whole(earlier.cutoffs), whole(cutoffs))))
        still.push({ ...earlier, fate: cutoffs ? "Replaced" : "Deleted" });
      setLost(still);
      await sets.refetch();
    },
  });

  if (!mine && !sets.data?.length) return null;
  return (
    <fieldset>
      <legend>Saved sets</legend>
      <ul className="plain-list saved-sets">
        {sets.data?.map(({ name, cutoffs }) => (
          <li key={name}>
            <Button
              variant="quiet"
              aria-pressed={sameCutoffs(whole(cutoffs), cutter.cutoffs)}
              onClick={() => cutter.set(whole(cutoffs))}
            >
              {name}
            </Button>
            {mine && (
              <Button
                variant="quiet"
                aria-label={`Delete ${name}`}
                disabled={change.isPending}
                onClick={() => change.mutate({ name })}
              >
                ×
              </Button>
            )}
          </li>
        ))}
      </ul>
      {mine && (
        <form
          className="save-set"
          onSubmit={(event) => {
            event.preventDefault();
            const set = { name: typed.trim(), cutoffs: cutter.cutoffs };
            change.mutate(set, { onSuccess: () => setTyped("") });
          }}
        >
          <input
            aria-label="Name for these cutoffs"
            placeholder="Name these cutoffs"
            required
            maxLength={200}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
          <Button type="submit" disabled={change.isPending}>
            {sets.data?.some(({ name }) => name === typed.trim()) ? "Replace" : "Save"}
          </Button>
        </form>
      )}
      <ul className="plain-list lost-sets" aria-live="polite">
        {lost.map((set, index) => (
          <li key={index}>
            <span>
              {set.fate} {set.name}.
            </span>
            <Button
              variant="quiet"
              aria-label={`Restore ${set.name}`}
              disabled={change.isPending}
              onClick={() => change.mutate({ ...set, restores: set })}
            >
              Restore
            </Button>
          </li>
        ))}
      </ul>
      <ErrorNotice error={sets.error ?? change.error} />
    </fieldset>
  );
}
