import { useState } from "react";
import { body, client, type Schemas } from "../../api/client";
import { Button, ErrorNotice, Notice, formatCount } from "../../ui";
import { SortHeader, type Order } from "../SortHeader";
import { capitalised, runPath, type Scope } from "../types";
import { useKept } from "../useKept";
import { useLatest } from "../useLatest";
import { DropletDialog, formatValue } from "./DropletDialog";

const PAGE = 25;
type Show = NonNullable<Schemas["ListingRequest"]["show"]>;

export function DropletTable({ scope: { runId, dashboard, cutoffs } }: { scope: Scope }) {
  const [filter, setFilter] = useKept(runId, "search", { search: "", show: "all" as Show });
  const [order, setOrder] = useKept<Order>(runId, "order", { sort: "barcode", descending: false });
  const [everyColumn, setEveryColumn] = useKept(runId, "every column", false);
  const [opened, setOpened] = useState<Schemas["Droplet"]>();
  // Any other change leads back to the first page.
  const listing = JSON.stringify([filter, order, cutoffs]);
  const [paging, setPaging] = useKept(runId, "page", { listing, offset: 0 });
  const offset = paging.listing === listing ? paging.offset : 0;

  const request = { ...filter, ...order, cutoffs, offset, limit: PAGE };
  const page = useLatest(request, () =>
    body(client.POST("/api/runs/{run_id}/droplets", { params: runPath(runId), body: request })),
  );
  const total = page.data?.total ?? 0;

  const labels: Record<string, string> = {
    capture: "Capture",
    call: "Call",
    donor: "Donor",
    sample: "Sample",
    cluster: capitalised(dashboard.cell_type_noun),
    rho_rna: "RNA ρ",
    rho_atac: "ATAC ρ",
    rho_adt: "Antibody ρ",
    n_rna: "RNA mol.",
    n_atac: "ATAC mol.",
  };
  const columns = everyColumn
    ? dashboard.columns.filter(({ name }) => name !== "barcode")
    : Object.keys(labels).flatMap((key) => dashboard.columns.filter(({ name }) => name === key));
  const header = { order, onOrder: setOrder };

  function cell({ values }: Schemas["Droplet"], column: Schemas["Column"]) {
    const text = formatValue(column, values[column.name]);
    const second = values[`${column.name}2`];
    if (second && !everyColumn) return `${text} + ${second}`;
    return values[`${column.name}_from_prior`] ? `≈ ${text}` : text;
  }

  return (
    <div className="card">
      <div className="row">
        <input
          type="search"
          className="droplet-search"
          aria-label="Search droplets"
          placeholder={`Search barcodes, calls, donors or ${dashboard.cell_type_noun}s`}
          value={filter.search}
          onChange={(event) => setFilter({ ...filter, search: event.target.value })}
        />
        <select
          aria-label="Droplets to show"
          value={filter.show}
          onChange={(event) => setFilter({ ...filter, show: event.target.value as Show })}
        >
          <option value="all">All</option>
          <option value="kept">Kept</option>
          <option value="dropped">Dropped</option>
        </select>
        <label className="choice">
          <input
            type="checkbox"
            checked={everyColumn}
            onChange={(e) => setEveryColumn(e.target.checked)}
          />
          Every column
        </label>
      </div>
      <ErrorNotice error={page.error} />
      <div className="scrolls">
        <table className="listing" aria-label="Droplets" aria-busy={page.pending}>
          <thead>
            <tr>
              <SortHeader column="barcode" label="Barcode" {...header} />
              {columns.map(({ name, kind, meaning }) => (
                <SortHeader
                  key={name}
                  column={name}
                  label={everyColumn ? name : labels[name]!}
                  title={meaning}
                  numeric={kind !== "text"}
                  {...header}
                />
              ))}
              <SortHeader column="reason" label="Dropped for" {...header} />
            </tr>
          </thead>
          <tbody>
            {page.data?.droplets.map((droplet) => (
              <tr key={droplet.barcode} className={droplet.reason ? "muted" : undefined}>
                <th scope="row">
                  <button type="button" className="barcode" onClick={() => setOpened(droplet)}>
                    {droplet.barcode}
                  </button>
                </th>
                {columns.map((column) => (
                  <td key={column.name} className={column.kind === "text" ? undefined : "number"}>
                    {cell(droplet, column)}
                  </td>
                ))}
                <td className="reason">{droplet.reason}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {page.data?.note && <Notice tone="info">{page.data.note}</Notice>}
      <div className="row spread">
        <p className="muted small">
          Open a barcode for its evidence. ≈ marks an estimate that is mostly the run's prior.
        </p>
        <div className="row">
          <span role="status" className="small">
            {total
              ? `${formatCount(offset + 1)}–${formatCount(Math.min(offset + PAGE, total))} of ${formatCount(total)}`
              : page.data && !page.data.note && "No droplet matches."}
          </span>
          <Button disabled={!offset} onClick={() => setPaging({ listing, offset: offset - PAGE })}>
            Previous
          </Button>
          <Button
            disabled={offset + PAGE >= total}
            onClick={() => setPaging({ listing, offset: offset + PAGE })}
          >
            Next
          </Button>
        </div>
      </div>
      {opened && (
        <DropletDialog
          droplet={opened}
          columns={dashboard.columns}
          onClose={() => setOpened(undefined)}
        />
      )}
    </div>
  );
}
