from pathlib import Path

import click

from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import threads_option
from ambiscope.cli.reviewing import FILE


@click.command("map")
@click.argument("folder", type=FILE)
@threads_option
def command(folder: Path, threads: int | None) -> None:
    """Add a UMAP of its cells to a run, for its report, its exports and its dashboard."""
    from ambiscope import api

    with progress_bars() as progress:
        cells = api.make_map(folder, threads=threads, progress=progress)
    click.echo(f"{len(cells):,} droplets are on the map. Export it as map.csv, or see the report.")
