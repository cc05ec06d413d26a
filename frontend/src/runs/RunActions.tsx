import { Suspense, useState } from "react";
import { Link } from "react-router";
import { Button, Dialog, Loading } from "../ui";
import { OwnerActions } from "./OwnerActions";
import type { Run } from "./queries";
import { RunInputs } from "./RunInputs";

export function RunActions({ run }: { run: Run }) {
  const [showsInputs, setShowsInputs] = useState(false);
  const isDone = run.state === "done";
  return (
    <>
      {isDone && <Button onClick={() => setShowsInputs(true)}>Inputs</Button>}
      {run.mine && isDone && (
        <Link className="button" to={`/runs/${run.id}/refit`}>
          Fit again
        </Link>
      )}
      {run.mine && <OwnerActions subject={run} />}
      {showsInputs && (
        <Dialog title="Files and settings" onClose={() => setShowsInputs(false)}>
          <Suspense fallback={<Loading />}>
            <RunInputs run={run} />
          </Suspense>
        </Dialog>
      )}
    </>
  );
}
