import { useId, useState } from "react";
import { api, body, client, type Schemas } from "../../api/client";
import { Button, Card, ErrorNotice, formatCount } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { refreshTables } from "../tabs/Tables";
import { capitalised, runPath, type Scope } from "../types";
import { useLatest } from "../useLatest";
import { Swatch } from "./Legend";

type Cluster = Schemas["ClusterView"];

interface Props {
  scope: Scope;
  cutter: Cutter;
  version: number;
  onMarker: (name: string) => void;
}

export function Clusters({ scope, cutter, version, onMarker }: Props) {
  const { runId, mine, dashboard, cutoffs } = scope;
  const params = runPath(runId);
  const list = useId();
  const { data: clusters, error } = useLatest({ version }, () =>
    body(client.GET("/api/runs/{run_id}/clusters", { params })),
  );
  // One at a time, since each adds to the names that the last one left.
  const naming = api.useMutation("patch", "/api/runs/{run_id}/clusters", {
    scope: { id: `names of ${runId}` },
    onSuccess: refreshTables,
  });
  if (error) return <ErrorNotice error={error} />;
  if (!clusters?.length) return null;

  function rename({ name, key, cell_type }: Cluster, to: string) {
    naming.mutate({ params, body: { names: { [name]: to || null } } });
    // Cells that are left out stay out, whatever they are called.
    const out = cutoffs.exclude_cell_types;
    const old = dashboard.keys.exclude_cell_types?.[cell_type];
    if (!key || !old || old === key || !out.includes(old)) return;
    const shared = clusters!.some((other) => other.name !== name && other.cell_type === cell_type);
    const others = out.filter((each) => shared || each !== old);
    cutter.set({ exclude_cell_types: [...new Set([...others, key])] });
  }

  const canBeNamed = clusters.some(({ key }) => key);
  const noun = canBeNamed ? dashboard.cluster_noun : dashboard.cell_type_noun;
  let help = "Choose a marker to see it on the map.";
  if (canBeNamed && mine) help += " To merge two, give them one name.";
  if (!canBeNamed) help += " These are from your table, under Choose a cutoff.";
  return (
    <Card title={`${capitalised(noun)}s and their markers`} help={help}>
      <ErrorNotice error={naming.error} />
      <table className="compact clusters">
        <thead>
          <tr>
            <th scope="col">{capitalised(noun)}</th>
            <th scope="col" className="number">
              Singlets
            </th>
            <th scope="col">Markers</th>
            {canBeNamed && <th scope="col">Name</th>}
          </tr>
        </thead>
        <tbody>
          {clusters.map((cluster) => (
            <tr key={cluster.name}>
              <th scope="row">
                <Swatch colour={cluster.colour} /> {cluster.name}
              </th>
              <td className="number">{formatCount(cluster.singlets)}</td>
              <td>
                {cluster.markers.map((marker, at) => (
                  <Button key={at} variant="quiet" onClick={() => onMarker(marker)}>
                    {marker}
                  </Button>
                ))}
                {!cluster.markers.length && <span className="muted">None found</span>}
              </td>
              {canBeNamed && (
                <td>
                  {mine ? (
                    <NameInput {...{ cluster, list }} onName={(to) => rename(cluster, to)} />
                  ) : (
                    givenName(cluster)
                  )}
                </td>
              )}
            </tr>
          ))}
        </tbody>
      </table>
      <datalist id={list}>
        {[...new Set(clusters.map(givenName).filter(Boolean))].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </datalist>
    </Card>
  );
}

const givenName = ({ name, cell_type }: Cluster) => (cell_type === name ? "" : cell_type);

interface NameProps {
  cluster: Cluster;
  list: string;
  onName: (name: string) => void;
}

/** Takes effect on Enter or on leaving it. */
function NameInput({ cluster, list, onName }: NameProps) {
  const given = givenName(cluster);
  const [draft, setDraft] = useState({ from: given, text: given, sent: given });
  if (draft.from !== given) setDraft({ from: given, text: given, sent: given });
  function finish() {
    const name = draft.text.trim();
    if (name === draft.sent) return;
    setDraft({ ...draft, sent: name });
    onName(name);
  }
  return (
    <input
      aria-label={`Name of ${cluster.name}`}
      list={list}
      maxLength={200}
      value={draft.text}
      onChange={({ target }) => setDraft({ ...draft, text: target.value })}
      onBlur={finish}
      onKeyDown={({ key }) => key === "Enter" && finish()}
    />
  );
}
