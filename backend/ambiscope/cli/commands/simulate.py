"""`ambiscope simulate`."""

from pathlib import Path
from typing import Any

import click

from ambiscope.base.errors import InputError
from ambiscope.base.settings import validated
from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import given, options_from, out_option, threads_option
from ambiscope.core.simulation import PRESETS, Scenario


@click.command("simulate")
@out_option
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="mixed",
    metavar="NAME",
    help=f"The scenario that other flags change: {', '.join(PRESETS)}. "
    "The defaults shown are those of mixed, the default.",
)
@click.option("--seed", type=click.IntRange(min=0), default=1, help="The same seed, the same pool.")
@click.option("--no-bams", is_flag=True, help="Leave out the BAMs.")
@click.option(
    "--fastq", is_flag=True, help="Write unaligned reads and their genome in place of the BAMs."
)
@threads_option
@options_from(Scenario)
def command(
    out: Path, preset: str, seed: int, no_bams: bool, fastq: bool, threads: int | None, **flags: Any
) -> None:
    """Simulate a pooled experiment with known truth."""
    from ambiscope.core.simulation import simulate
    from ambiscope.core.threads import available_threads

    scenario = validated(Scenario, PRESETS[preset].model_dump() | given(flags))
    if preset == "real-cells" and not flags["source_matrix"]:
        raise InputError(
            "bad_setting", None, "real-cells has no cells of its own.", "Give --source-matrix."
        )
    with progress_bars() as progress:
        threads = threads or available_threads()
        simulate(scenario, seed, out, threads, progress, bams=not no_bams, fastq=fastq)
    click.echo(f"Wrote {out}; the answers are in {out / 'truth'}.", err=True)
