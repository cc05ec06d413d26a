import { keepPreviousData } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api } from "../../api/client";
import { Button } from "../../ui";
import { runPath } from "../types";

interface Props {
  runId: string;
  placeholder?: string;
  onChoose: (name: string) => void;
}

export function FeatureSearch({ runId, placeholder, onChoose }: Props) {
  const [typed, setTyped] = useState("");
  const list = useId();
  const found = api.useQuery(
    "get",
    "/api/runs/{run_id}/features",
    { params: { ...runPath(runId), query: { search: typed } } },
    { placeholderData: keepPreviousData },
  );
  return (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault();
        onChoose(typed.trim());
      }}
    >
      <input
        aria-label="Gene or peak"
        placeholder={placeholder}
        list={list}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <datalist id={list}>
        {found.data?.map((each) => (
          <option key={each}>{each}</option>
        ))}
      </datalist>
      <Button type="submit">Show</Button>
    </form>
  );
}
