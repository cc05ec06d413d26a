"""The last step of every run: the pipeline, and storing what it wrote."""

from sqlalchemy.orm import Session

from ambiscope.base import run_folder
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.settings import Inputs
from ambiscope.base.summary import Summary
from ambiscope.core import pipeline
from ambiscope.store import carried, results, runs, trash
from ambiscope.store.folders import flush
from ambiscope_worker.context import JobContext


def fit(job: JobContext, inputs: Inputs, counted: dict[Modality, Counts] | None = None) -> None:
    store, out = job.store, job.scratch / "result"
    summary = pipeline.run(inputs, job.settings, out, job.threads, job.progress, counted).summary
    job.progress("Storing the results", 0)
    summary = Summary(**job.staging.own_names(summary.model_dump(mode="json")))
    (out / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
    result = run_folder.Run(out)
    carried.add_earlier_maps(store, job.run, result)
    flush(out)
    overview = results.overview_of(result)  # reads the tables before the writer's lock is taken
    tables = carried.lined_up(store, job.run, result)

    def commit(session: Session) -> None:
        run = runs.current(session, job.run)
        results.store_result(store, session, run, result, overview)
        carried.store_lined_up(session, run, tables)
        trash.discard(store, session, store.folders.parts(run.id))
        trash.discard(store, session, store.folders.kept(run.id) / "counts")

    job.commits.append(commit)
