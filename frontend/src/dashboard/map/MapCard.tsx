import { useState } from "react";
import { body, client, type Schemas } from "../../api/client";
import { Button, Card, ErrorNotice, Loading } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { FeatureSearch } from "../tabs/FeatureSearch";
import { runPath, type Scope } from "../types";
import { useLatest } from "../useLatest";
import { lassoOf, MOST_LASSOS, type Point } from "./lassos";
import { Legend } from "./Legend";
import { MapPlot } from "./MapPlot";
import type { Places } from "./painting";

/** A feature, where one is chosen, goes before the column. */
export interface Colour {
  by: string;
  feature: string;
}

const TOOLS = { drop: "Lasso to drop", keep: "Lasso to keep" };

interface Props {
  scope: Scope;
  cutter: Cutter;
  version: number;
  places: Places;
  colourings: Schemas["MapView"]["colourings"];
  colour: Colour;
  onColour: (colour: Colour) => void;
}

export function MapCard({ scope, cutter, version, places, colourings, colour, onColour }: Props) {
  const { runId, dashboard, cutoffs } = scope;
  const params = runPath(runId);
  const { feature } = colour;
  const by = colour.by in colourings ? colour.by : Object.keys(colourings)[0]!;
  const colours = useLatest({ by, feature, version }, () =>
    body(
      client.GET("/api/runs/{run_id}/map/colours", {
        params: { ...params, query: { by, feature } },
      }),
    ),
  );
  const asked = { cutoffs, by: feature ? "" : by };
  const kept = useLatest({ asked, version }, () =>
    body(client.POST("/api/runs/{run_id}/map/kept", { params, body: asked })),
  );
  const colouring = colours.data;
  // Another window may have changed the map since its places were read.
  const lengths = [colouring?.layers[0]?.colours.length, kept.data?.kept.length];
  const fits = lengths.every((length) => length === places.x.length);

  const [searches, setSearches] = useState(0); // a new one starts empty
  const [tool, setTool] = useState<string>();
  const isFull = cutoffs.lassos.length >= MOST_LASSOS;
  function onLasso(path: Point[]) {
    const lasso = lassoOf(path, places.mark, tool === "keep");
    if (!lasso) return;
    cutter.set({ lassos: [...new Set([...cutoffs.lassos, lasso])] });
    setTool(undefined);
  }

  let help = places.file ? `From ${places.file}.` : "A UMAP of the corrected counts.";
  if (tool) help = `Draw around the droplets to ${tool}.`;
  if (isFull) help += ` There can be ${MOST_LASSOS} lassos: remove one to draw another.`;
  return (
    <Card
      title="Map of the cells"
      help={help}
      actions={Object.entries(TOOLS).map(([name, title]) => (
        <Button
          key={name}
          className="tool"
          aria-pressed={tool === name}
          disabled={isFull}
          onClick={() => setTool(tool === name ? undefined : name)}
        >
          {title}
        </Button>
      ))}
    >
      <div className="row map-choices">
        <select
          aria-label="Colour by"
          value={feature ? "" : by}
          onChange={({ target }) => {
            onColour({ by: target.value, feature: "" });
            setSearches(searches + 1);
          }}
        >
          {feature && <option value="">{feature}</option>}
          {Object.entries(colourings).map(([name, title]) => (
            <option key={name} value={name}>
              {title}
            </option>
          ))}
        </select>
        {"soup" in dashboard.sections && (
          <FeatureSearch
            key={searches}
            runId={runId}
            placeholder="or a gene or peak"
            onChoose={(name) => onColour({ by, feature: name })}
          />
        )}
        {colours.pending && <Loading>Colouring…</Loading>}
      </div>
      <ErrorNotice error={colours.error ?? kept.error} />
      <div
        className="map-plots"
        data-drawn={fits && !colours.pending && !kept.pending}
        hidden={!!(colours.error ?? kept.error)}
      >
        {fits &&
          colouring?.layers.map((layer, at) => (
            <MapPlot
              key={at}
              {...{ places, colouring, layer }}
              kept={kept.data!.kept}
              lassos={cutoffs.lassos}
              onLasso={tool && !isFull ? onLasso : undefined}
            />
          ))}
      </div>
      {colouring && !colours.error && <Legend colouring={colouring} />}
    </Card>
  );
}
