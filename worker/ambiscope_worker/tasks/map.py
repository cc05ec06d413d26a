"""The UMAP of a run's cells."""

from ambiscope.base.analyses import analysis_path
from ambiscope.base.map_file import MAP, save_map
from ambiscope.base.run_folder import Run
from ambiscope.mapping import find_map
from ambiscope.qc.droplets import Droplets
from ambiscope_worker.context import JobContext


def run(job: JobContext) -> None:
    if not analysis_path(job.result_folder, MAP).exists():  # lassos may have been drawn on it
        droplets = Droplets(Run(job.result_folder))
        save_map(find_map(droplets, job.threads, job.progress), job.scratch / MAP)
        job.keep_analysis(MAP)
