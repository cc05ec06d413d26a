import { Suspense } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Link, Navigate, Route, Routes, useLocation } from "react-router";
import { AccountPage } from "../account/AccountPage";
import { useSession } from "../account/session";
import { SignInPage } from "../account/SignInPage";
import { StoragePage } from "../account/StoragePage";
import { useTab } from "../account/tab";
import { useIsServerAway } from "../api/connection";
import { NewRunPage } from "../intake/NewRunPage";
import { RefitPage } from "../intake/RefitPage";
import { SheetPage } from "../intake/SheetPage";
import { RunPage } from "../runs/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { StudiesPage } from "../studies/StudiesPage";
import { StudyForm } from "../studies/StudyForm";
import { StudyPage } from "../studies/StudyPage";
import { Button, ErrorNotice, Loading, Page } from "../ui";
import { TransferPage } from "../uploads/TransferPage";
import { Layout } from "./Layout";

function Broken({ error }: { error: unknown }) {
  return (
    <Page title="This page could not be shown">
      <ErrorNotice error={error} />
      <div className="row">
        <Button onClick={() => location.reload()}>Reload</Button>
      </div>
    </Page>
  );
}

function Pages() {
  return (
    <ErrorBoundary key={useLocation().pathname} FallbackComponent={Broken}>
      <Suspense fallback={<Loading />}>
        <Routes>
          <Route index element={<Navigate to="/runs" replace />} />
          <Route path="runs" element={<RunsPage />} />
          <Route path="runs/:runId" element={<RunPage />} />
          <Route path="runs/:runId/refit" element={<RefitPage />} />
          <Route path="studies" element={<StudiesPage />} />
          <Route path="studies/new" element={<StudyForm />} />
          <Route path="studies/:studyId" element={<StudyPage />} />
          <Route path="studies/:studyId/change" element={<StudyForm />} />
          <Route path="new" element={<NewRunPage />} />
          <Route path="new/sheet" element={<SheetPage />} />
          <Route path="uploads/:transferId" element={<TransferPage />} />
          <Route path="storage" element={<StoragePage />} />
          <Route path="account" element={<AccountPage />} />
          <Route
            path="*"
            element={
              <Page title="There is no such page" lead={<Link to="/runs">See your runs</Link>} />
            }
          />
        </Routes>
      </Suspense>
    </ErrorBoundary>
  );
}

function Leaving() {
  const lead = "Nobody can use your account from this browser until you sign in again.";
  return (
    <Layout>
      {useIsServerAway() ? (
        <Page title="You are signed out" lead={lead} width="narrow" />
      ) : (
        <Loading />
      )}
    </Layout>
  );
}

export function App({ linkError }: { linkError: unknown }) {
  const { data: session, error } = useSession();
  if (useTab((tab) => tab.isLeaving)) return <Leaving />;
  return (
    <Layout session={session}>
      {session?.user && <Pages />}
      {session && !session.user && <SignInPage session={session} linkError={linkError} />}
      {!session && (error ? <Broken error={error} /> : <Loading />)}
    </Layout>
  );
}
