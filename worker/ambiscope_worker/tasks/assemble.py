"""A study's last step, once its libraries have ended: the audit, shared peaks and clusters."""

from ambiscope.base.study_folder import PEAKS, STUDY_SUMMARY, StudySummary, read_study_summary
from ambiscope.store import runs, studies
from ambiscope.store.folders import flush, link_tree
from ambiscope.study.assembly import assemble
from ambiscope_worker.context import JobContext
from ambiscope_worker.members import members_of


def run(job: JobContext) -> None:
    store, out = job.store, job.scratch / "study"
    out.mkdir()
    if (earlier := job.result_folder / PEAKS).is_dir():  # so that no reads are counted twice
        link_tree(earlier, out / PEAKS)
    table = studies.donor_table_of(store, job.run)
    assemble(members_of(job), out, table, job.threads, job.progress)
    summary = StudySummary(**job.staging.own_names(read_study_summary(out).model_dump(mode="json")))
    (out / STUDY_SUMMARY).write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
    flush(out)
    job.commits.append(
        lambda session: studies.store_assembled(store, session, runs.current(session, job.run), out)
    )
