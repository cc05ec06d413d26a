from pathlib import Path

import click

from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import threads_option
from ambiscope.cli.reviewing import FILE


@click.command("verify")
@click.argument("folder", type=FILE)
@click.option(
    "--vcf", type=FILE, multiple=True, help="The run's genotypes; else they are learned anew."
)
@threads_option
def command(folder: Path, vcf: tuple[Path, ...], threads: int | None) -> None:
    """Check a run's ambient fractions against other evidence in its own data.

    The verdicts join the run, for its report and its dashboard. If a check fails, the exit
    status is 1.
    """
    from ambiscope import api
    from ambiscope.base.verification import keep_verification

    with progress_bars() as progress:
        found = api.verify(folder, vcf=vcf, threads=threads, progress=progress, keep=False)
    for outcome in found.outcomes:
        click.echo(f"{outcome.title}: {outcome.verdict}. {outcome.reason}")
    click.echo(found.conclusion)
    keep_verification(found, folder)  # last, so that a read-only folder still gets its verdicts
    if found.failed:
        raise SystemExit(1)
