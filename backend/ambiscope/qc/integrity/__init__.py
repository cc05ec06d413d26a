"""Whether a run's folder is whole: each file makes sense, and agrees with the others."""

from ambiscope.base.errors import InputError
from ambiscope.base.map_file import load_earlier_maps, load_map
from ambiscope.base.run_folder import Run
from ambiscope.qc.integrity.counts import check_counts
from ambiscope.qc.integrity.damage import Damage
from ambiscope.qc.integrity.derived import check_correction, check_learned_genotypes
from ambiscope.qc.integrity.tables import check_tables


def check_run(run: Run) -> None:
    """Refuse a folder that was cut short, edited, or mixed with another run's files."""
    try:
        check_tables(run)
        check_correction(run, check_counts(run))
        check_learned_genotypes(run)
        load_map(run.folder, len(run.droplets))
        load_earlier_maps(run.folder, len(run.droplets))
    except Damage as damage:
        remedy = "Copy the whole folder again, as Ambiscope wrote it."
        raise InputError("not_a_run", run.folder, str(damage), remedy) from None
