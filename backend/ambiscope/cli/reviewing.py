"""What the commands that apply cutoffs share: a run's folder, and a flag for each cutoff."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ambiscope.cli.options import Command, given, options_from
from ambiscope.qc.cutoffs import LIMITS, Cutoffs
from ambiscope.qc.study.cutoffs import StudyCutoffs

if TYPE_CHECKING:
    from ambiscope.qc.review import Review

FILE = click.Path(path_type=Path, readable=False)
_UNUSUAL = tuple(name for name, limit in LIMITS.items() if not limit.is_usual)


_cell_types_option = click.option(
    "--cell-types", type=FILE, help="A table of barcodes, or of a study's cells, and their types."
)
coordinates_option = click.option(
    "--coordinates", type=FILE, help="For a run, a table of barcodes and their places on your map."
)
name_cluster_option = click.option(
    "--name-cluster",
    nargs=2,
    multiple=True,
    metavar="CLUSTER NAME",
    help="For a run, such as 'cluster 1' 'T cells'. Clusters of one name are merged.",
)
_cutoffs_option = click.option(
    "--cutoffs",
    type=FILE,
    help="The dashboard's JSON; flags override it. Beside those below, every numeric column of "
    "droplets.tsv has two, such as --min-n-peaks and --max-n-peaks.",
)


def review_options(command: Command) -> Command:
    for decorate in (
        coordinates_option,
        name_cluster_option,
        _cell_types_option,
        options_from(Cutoffs, ("lassos",), _UNUSUAL),
        _cutoffs_option,
        click.argument("folder", type=FILE),
    ):
        command = decorate(command)
    return command


def study_cutoff_options(command: Command) -> Command:
    """Lassos and exceptions by library have no flag, and come in the file."""
    flags = options_from(StudyCutoffs, ("exceptions", "lassos"), _UNUSUAL)
    return _cell_types_option(_cutoffs_option(flags(command)))


def open_review(folder: Path, flags: Mapping[str, Any]) -> "Review":
    from ambiscope.qc.review import Review

    typed = given(flags)
    changes = {name: typed.pop(name) for name in Cutoffs.model_fields if name in typed}
    names = dict(typed.pop("name_cluster", ()))
    return Review(folder, **typed, cluster_names=names).cut(**changes)
