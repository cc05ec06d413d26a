import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { Button, ErrorNotice, Loading, Page } from "../ui";
import { TransferCard } from "../uploads/TransferCard";
import { useTransfers } from "../uploads/transfers";
import { DemoButton } from "./DemoButton";
import { useRuns } from "./queries";
import { RunTable } from "./RunTable";
import { Welcome } from "./Welcome";
import "./runs.css";

export function RunsPage() {
  const { data: runs, error } = useRuns();
  const transfers = useTransfers().filter((transfer) => !transfer.destination);
  const [search, setSearch] = useState("");
  const [ticked, setTicked] = useState<string[]>([]);
  const navigate = useNavigate();

  if (!runs && !error) return <Loading />;
  if (runs?.length === 0 && transfers.length === 0) return <Welcome />;
  const shown = runs?.filter((run) => run.name.toLowerCase().includes(search.trim().toLowerCase()));
  const actions = (
    <>
      <DemoButton />
      <Link className="button primary" to="/new">
        New run
      </Link>
    </>
  );
  return (
    <Page title="Runs" actions={actions}>
      <ErrorNotice error={error} />
      {transfers.map((transfer) => (
        <TransferCard key={transfer.id} transfer={transfer} />
      ))}
      {shown && runs?.length !== 0 && (
        <div className="card">
          <div className="row spread">
            <input
              type="search"
              aria-label="Search the runs"
              placeholder="Search by name"
              value={search}
              onChange={(event) => setSearch(event.target.value)}
            />
            <div className="row">
              {ticked.length < 2 && (
                <span className="muted small">Tick two or more of your runs</span>
              )}
              <Button
                disabled={ticked.length < 2}
                onClick={() => navigate(`/studies/new?runs=${ticked.join(",")}`)}
              >
                Make a study
              </Button>
            </div>
          </div>
          <RunTable runs={shown} ticked={ticked} onTick={setTicked} />
          {shown.length === 0 && <p className="muted">No run has that name.</p>}
        </div>
      )}
    </Page>
  );
}
