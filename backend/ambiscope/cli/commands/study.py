import sys
from pathlib import Path
from typing import Any

import click

from ambiscope.cli.alerts import echo_alerts
from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import given, threads_option
from ambiscope.cli.reviewing import FILE, study_cutoff_options

_LEFT_OUT = 3  # the study is whole but for some libraries. 1 is an error, and 2 a wrong flag


@click.command("study")
@click.argument("sheet", type=FILE)
@click.option("--out", type=FILE, help="The study's folder: a new one, or one to resume.")
@click.option("--donor-table", type=FILE, help="The donors' sex, condition and other covariates.")
@study_cutoff_options
@threads_option
@click.option("--only", multiple=True, metavar="LIBRARY", help="Run this library, and stop there.")
@click.option("--list", "only_list", is_flag=True, help="Print the libraries' folders, and stop.")
def command(
    sheet: Path, out: Path | None, only: tuple[str, ...], only_list: bool, **flags: Any
) -> None:
    """Run a sample sheet's libraries, audit their donors, and merge their cells.

    Finished libraries are not run again. One that fails is left out, and the exit status is then 3.
    """
    if only_list:
        from ambiscope.study.sheet import planned

        click.echo("\n".join(library.folder for library in planned(sheet)))
        return
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    from ambiscope.api import run_libraries, run_study

    with progress_bars() as progress:
        if only:
            for run in run_libraries(
                sheet, only, out=out, threads=flags["threads"], progress=progress
            ):
                echo_alerts(run.summary.alerts)
            return
        study = run_study(sheet, out=out, progress=progress, **given(flags))
    echo_alerts(study.alerts)
    for warning in study.confounding:
        click.echo(f"Warning: {warning}", err=True)
    libraries = study.libraries
    done = f"{libraries['kept'].sum():,} cells of {libraries['kept'].count()} libraries"
    click.echo(f"Kept {done}. Results are in {out}.", err=True)
    for name, problem in study.problems.items():
        told = problem.worded("python")  # which names a setting as the sheet heads it
        file = f"{told.file}: " if told.file else ""
        click.echo(f"Failed: {name}: {file}{told.message} {told.remedy}", err=True)
    sys.exit(_LEFT_OUT if study.problems else 0)
