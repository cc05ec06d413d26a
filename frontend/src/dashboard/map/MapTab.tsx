import { useEffect, useRef } from "react";
import { api, body, client } from "../../api/client";
import { Button, Card, ErrorNotice, Loading } from "../../ui";
import type { Cutter } from "../cutoffs/useCutoffs";
import { JobStatus, useJob } from "../jobs";
import { refreshTables, Upload } from "../tabs/Tables";
import { runPath, type Scope } from "../types";
import { useKept } from "../useKept";
import { useLatest } from "../useLatest";
import { Clusters } from "./Clusters";
import { MapCard, type Colour } from "./MapCard";

interface Props {
  scope: Scope;
  cutter: Cutter;
  /** Changes with the run's tables, and when its map has been made. */
  version: number;
}

export function MapTab(props: Props) {
  const { scope, version } = props;
  const { data: map, error } = useLatest({ version }, () =>
    body(client.GET("/api/runs/{run_id}/map", { params: runPath(scope.runId) })),
  );
  const [colour, setColour] = useKept<Colour>(scope.runId, "map colour", { by: "", feature: "" });
  const top = useRef<HTMLDivElement>(null);
  function showMarker(feature: string) {
    setColour({ ...colour, feature });
    top.current?.scrollIntoView({ block: "nearest" });
  }
  if (error) return <ErrorNotice error={error} />;
  if (!map) return <Loading />;
  return (
    <>
      <div ref={top}>
        {map.places ? (
          <MapCard
            key={map.places.mark}
            {...props}
            places={map.places}
            colourings={map.colourings}
            colour={colour}
            onColour={setColour}
          />
        ) : map.can_be_made ? (
          <Making runId={scope.runId} />
        ) : (
          <Card
            title="Map of the cells"
            help="This run has no gene or peak counts to make one from. Add your own coordinates below."
          />
        )}
      </div>
      <Clusters {...props} onMarker={showMarker} />
    </>
  );
}

/** The first look at the tab asks for the map. */
function Making({ runId }: { runId: string }) {
  const start = api.useMutation("post", "/api/runs/{run_id}/map");
  const { mutate } = start;
  useEffect(() => mutate({ params: runPath(runId) }), [mutate, runId]);
  const job = useJob(start, start.data?.id);
  const isDone = start.isSuccess && !job.working && !job.error;
  useEffect(() => {
    if (isDone) void refreshTables();
  }, [isDone]);
  return (
    <Card
      title="Map of the cells"
      help={
        !job.error &&
        "The map is being made, which takes up to a minute, or a few for a new server's first. It is kept with the run."
      }
    >
      <JobStatus job={job} label="Making the map" />
      {!!job.error && (
        <div>
          <Button onClick={() => mutate({ params: runPath(runId) })}>Try again</Button>
        </div>
      )}
    </Card>
  );
}

export function OwnCoordinates({ scope }: { scope: Scope }) {
  return (
    <Card title="Your own map">
      <Upload
        scope={scope}
        kind="coordinates"
        label="Coordinates"
        help="A column of barcodes and two such as UMAP_1 and UMAP_2, from Seurat, scanpy or Loupe. They take the place of the run's UMAP."
      />
    </Card>
  );
}
