import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas } from "../../api/client";
import { refreshRuns } from "../../runs/queries";
import { isStopped, onStudy, type Study } from "../../studies/queries";
import {
  Button,
  Card,
  ErrorNotice,
  FindingNotice,
  formatCount,
  formatPercent,
  toggled,
} from "../../ui";
import { withCutoffs } from "../cutoffs/address";
import { SortHeader, type Order } from "../SortHeader";
import type { StudyScope, StudyTally } from "./types";

type Library = Schemas["LibraryRecord"];

interface Column {
  name: string;
  title: string;
  meaning: string;
  of: (library: Library) => number | null | undefined;
  format: (value: number) => string;
}

const formatWhole = (value: number) => formatCount(Math.round(value));
const formatShare = (value: number) => formatPercent(value, 1);
const formatRatio = (value: number) => value.toFixed(value < 10 ? 3 : 1);
const FIRST = ["singlets", "median_rho_rna", "median_rho_atac", "doublet_share"];

/** The measures that have outliers come first, so that none is out of sight. */
function columnsOf({ metrics, libraries }: StudyScope["dashboard"], tally?: StudyTally): Column[] {
  const kept = new Map(tally?.libraries.map((each) => [each.name, each.kept]));
  const outlying = libraries.flatMap(({ outliers = [] }) => outliers);
  const names = new Set([...outlying, ...FIRST, ...Object.keys(metrics)]);
  const columnOf = (name: string, { title, meaning, is_count }: Schemas["Metric"]): Column => ({
    name,
    title,
    meaning,
    of: (library) => library.metrics?.[name],
    format: is_count ? formatWhole : /share|mito/.test(name) ? formatShare : formatRatio,
  });
  const meaning = "Singlets that pass the cutoffs";
  return [
    { name: "kept", title: "Kept", meaning, of: ({ name }) => kept.get(name), format: formatWhole },
    ...[...names].flatMap((name) => (metrics[name] ? columnOf(name, metrics[name]) : [])),
  ];
}

/** Libraries with no value come last, whichever way the column is sorted. */
function sorted(libraries: Library[], columns: Column[], { sort, descending }: Order) {
  const [column, sign] = [columns.find(({ name }) => name === sort), descending ? -1 : 1];
  if (!column) return descending ? libraries.toReversed() : libraries;
  return libraries.toSorted((a, b) => {
    const [x, y] = [column.of(a) ?? NaN, column.of(b) ?? NaN];
    return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || sign * (x - y) || 0;
  });
}

const runOf = ({ libraries }: Study, { name }: Library) =>
  `/runs/${libraries.find((library) => library.name === name)?.run_id}`;

function LeftOut({ study, dashboard }: Omit<StudyScope, "cutter">) {
  const retry = api.useMutation("post", "/api/studies/{study_id}/retry", {
    onSettled: refreshRuns,
  });
  const leftOut = dashboard.libraries.filter(({ problem }) => problem);
  if (!leftOut.length) return null;
  const again = study.mine && study.libraries.some(isStopped) && (
    <Button onClick={() => retry.mutate(onStudy(study.id))}>Retry them</Button>
  );
  return (
    <Card title="Left out of the study" actions={again}>
      <ErrorNotice error={retry.error} />
      {leftOut.map((library) => (
        <div key={library.name} className="stack tight alerts">
          <Link to={runOf(study, library)}>{library.name}</Link>
          <FindingNotice finding={library.problem!} />
        </div>
      ))}
    </Card>
  );
}

export function Libraries({
  study,
  dashboard,
  cutter,
  tally,
}: StudyScope & { tally?: StudyTally }) {
  const [order, setOrder] = useState<Order>({ sort: "library", descending: false });
  const { exclude_libraries: excluded, exceptions, ...common } = cutter.cutoffs;
  const libraries = dashboard.libraries.filter(({ problem }) => !problem);
  const columns = columnsOf(dashboard, tally);
  const header = { order, onOrder: setOrder };

  /** The run's own dashboard, where the study's clusters and learned donors have other names. */
  function linkTo(library: Library) {
    const prefix = `${library.name}/`;
    const limits = {
      ...common,
      ...exceptions[library.name],
      exclude_donors: [],
      exclude_cell_types: [],
      exclude_captures: common.exclude_captures
        .filter((name) => name.startsWith(prefix))
        .map((name) => name.slice(prefix.length)),
    };
    return `${runOf(study, library)}?${withCutoffs(new URLSearchParams(), limits)}`;
  }

  return (
    <>
      <LeftOut study={study} dashboard={dashboard} />
      <Card
        title="Libraries"
        help={`Per-cell measures are medians over singlets; scroll sideways for more. Untick a library to leave it out. ${
          libraries.length < dashboard.fewest_to_compare
            ? `Outliers are marked from ${dashboard.fewest_to_compare} libraries on.`
            : "A marked value (⚑) lies far from the other libraries'."
        }`}
      >
        <div className="scrolls">
          <table className="listing libraries" aria-label="Metrics of the libraries">
            <thead>
              <tr>
                <SortHeader column="library" label="Library" {...header} />
                {columns.map(({ name, title, meaning }) => (
                  <SortHeader
                    key={name}
                    {...{ column: name, label: title, title: meaning, ...header }}
                    numeric
                  />
                ))}
              </tr>
            </thead>
            <tbody>
              {sorted(libraries, columns, order).map((library) => (
                <tr key={library.name}>
                  <th scope="row">
                    <div className="choice">
                      <input
                        type="checkbox"
                        aria-label={`Keep ${library.name}`}
                        checked={!excluded.includes(library.name)}
                        onChange={() =>
                          cutter.set({ exclude_libraries: toggled(excluded, library.name) })
                        }
                      />
                      <Link to={linkTo(library)}>{library.name}</Link>
                      {!!library.outliers?.length && <span aria-hidden>⚑</span>}
                    </div>
                    {!!library.alerts?.length && (
                      <p className="library-alerts">
                        <span className="visually-hidden">Alerts: </span>
                        {library.alerts.join(", ").replaceAll("_", " ")}
                      </p>
                    )}
                  </th>
                  {columns.map(({ name, of, format }) => {
                    const value = of(library);
                    const text = typeof value === "number" ? format(value) : "–";
                    return (
                      <td key={name} className="number">
                        {library.outliers?.includes(name) ? (
                          <mark title="An outlier">⚑ {text}</mark>
                        ) : (
                          text
                        )}
                      </td>
                    );
                  })}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </Card>
    </>
  );
}
