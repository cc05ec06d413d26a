"""`ambiscope simulate`."""

from pathlib import Path
from typing import Any

import click

from ambiscope.base.errors import InputError
from ambiscope.base.settings import validated
from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import given, options_from, out_option, threads_option
from ambiscope.core.simulation import PRESETS, STUDY_PRESETS, Scenario, StudyScenario

_PRESETS = PRESETS | STUDY_PRESETS
_OF_A_STUDY = StudyScenario.model_fields.keys() - Scenario.model_fields.keys()


@click.command("simulate")
@out_option
@click.option(
    "--preset",
    type=click.Choice(list(_PRESETS)),
    default="mixed",
    metavar="NAME",
    help=f"The scenario that other flags change: {', '.join(_PRESETS)}. "
    "The defaults shown are those of mixed, the default.",
)
@click.option("--seed", type=click.IntRange(min=0), default=1, help="The same seed, the same pool.")
@click.option("--no-bams", is_flag=True, help="Leave out the BAMs.")
@click.option(
    "--fastq", is_flag=True, help="Write unaligned reads and their genome in place of the BAMs."
)
@threads_option
@options_from(StudyScenario)
def command(
    out: Path, preset: str, seed: int, no_bams: bool, fastq: bool, threads: int | None, **flags: Any
) -> None:
    """Simulate a pooled experiment, or a study of several, with known truth."""
    from ambiscope.core.simulation import simulate
    from ambiscope.core.simulation.study import simulate_study
    from ambiscope.core.threads import available_threads

    values = _PRESETS[preset].model_dump()
    if flags["mixed_pools"]:  # no library is then the disease's, whatever the preset says of those
        values.pop("disease_ambient", None)
    values |= given(flags)
    scenario = validated(StudyScenario if _OF_A_STUDY & values.keys() else Scenario, values)
    if isinstance(scenario, StudyScenario) and (no_bams or fastq):
        raise click.UsageError("A study comes with BAMs, so leave out --no-bams and --fastq.")
    if preset == "real-cells" and not flags["source_matrix"]:
        raise InputError(
            "bad_setting", None, "real-cells has no cells of its own.", "Give --source-matrix."
        )
    with progress_bars() as progress:
        threads = threads or available_threads()
        if isinstance(scenario, StudyScenario):
            simulate_study(scenario, seed, out, threads, progress)
        else:
            simulate(scenario, seed, out, threads, progress, bams=not no_bams, fastq=fastq)
    click.echo(f"Wrote {out}; the answers are in {out / 'truth'}.", err=True)
