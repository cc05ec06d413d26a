from pathlib import Path
from typing import Any

import click

from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import given
from ambiscope.cli.reviewing import (
    FILE,
    coordinates_option,
    name_cluster_option,
    open_review,
    study_cutoff_options,
)


@click.command("export")
@click.argument("folder", type=FILE)
@click.argument("name", required=False)
@study_cutoff_options
@name_cluster_option
@coordinates_option
@click.option("--conditions", type=FILE, help="For a run, a table of its donors' conditions.")
@click.option("--other-calls", type=FILE, multiple=True, help="For a run, another tool's calls.")
@click.option("--out", type=FILE, help="The file to write; by default NAME in the current folder.")
def command(folder: Path, name: str | None, out: Path | None, **flags: Any) -> None:
    """Write one of the page's downloads, from a run or a study. With no NAME, list them."""
    from ambiscope.base.study_folder import is_study
    from ambiscope.qc.review import Review
    from ambiscope.qc.study.review import StudyReview

    typed, of_study = given(flags), is_study(folder)
    of_run = {"conditions", "coordinates", "name_cluster", "other_calls"}
    foreign = of_run if of_study else {"exclude_libraries"}
    if wrong := foreign & typed.keys():
        kind = "a study" if of_study else "one run"
        raise click.UsageError(f"--{min(wrong).replace('_', '-')} does not apply to {kind}.")
    review: Review | StudyReview
    if of_study:
        files = {key: typed.pop(key, None) for key in ("cutoffs", "cell_types")}
        review = StudyReview(folder, **files).cut(**typed)
    else:
        review = open_review(folder, flags)
    if name is None:
        click.echo("\n".join(f"{file:<24}{text}" for file, text in review.exports.items()))
        return
    with progress_bars() as progress:
        path = review.export(name, out, progress)
    click.echo(path)
