import { Suspense, useEffect } from "react";
import { Link, useLocation, useParams } from "react-router";
import { api, queryClient } from "../api/client";
import { loadDashboard, StudyDashboard } from "../app/dashboard";
import { OwnerActions } from "../runs/OwnerActions";
import { leadOf } from "../runs/status";
import { ErrorNotice, Loading, Page } from "../ui";
import { onStudy, useStudy } from "./queries";
import { StudyProgress } from "./StudyProgress";

export function StudyPage() {
  const { data: study, error } = useStudy(useParams().studyId);
  const { search } = useLocation();
  const isKnown = !!study;
  const doneId = study?.state === "done" ? study.id : undefined;
  // The plots' code loads while the server opens the study. It would hold up the asking.
  useEffect(() => {
    if (doneId)
      void queryClient.prefetchQuery(
        api.queryOptions("get", "/api/studies/{study_id}/dashboard", onStudy(doneId)),
      );
    if (isKnown) loadDashboard().catch(() => {});
  }, [isKnown, doneId]);

  if (!study) {
    if (!error) return <Loading />;
    return (
      <Page title="This study cannot be shown" lead={<Link to="/studies">See your studies</Link>}>
        <ErrorNotice error={error} />
      </Page>
    );
  }
  const actions = study.mine && (
    <>
      {study.libraries.length > 0 && (
        <Link className="button" to={`/studies/${study.id}/change${search}`}>
          Change libraries or donor table
        </Link>
      )}
      <OwnerActions subject={study} />
    </>
  );
  return (
    <Page
      title={study.name}
      lead={leadOf(study)}
      actions={actions}
      width={doneId ? "full" : "medium"}
    >
      <ErrorNotice error={error} />
      {doneId ? (
        <Suspense fallback={<Loading />}>
          <StudyDashboard study={study} />
        </Suspense>
      ) : (
        <StudyProgress study={study} />
      )}
    </Page>
  );
}
