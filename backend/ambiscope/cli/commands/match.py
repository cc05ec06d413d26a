import csv
import sys
from dataclasses import astuple, fields
from pathlib import Path

import click

from ambiscope.cli.reviewing import FILE


@click.command("match")
@click.argument("folder", type=FILE)
@click.option("--vcf", type=FILE, multiple=True, help="Genotypes of people who may be in the pool.")
@click.option("--run", "other", type=FILE, help="Another run, whose donors may be these.")
def command(folder: Path, vcf: tuple[Path, ...], other: Path | None) -> None:
    """Print who a run's learned donors (unknown1, ...) are, as a TSV."""
    from ambiscope.core.identity import Match, match_learned, match_runs
    from ambiscope.core.threads import available_threads

    if bool(vcf) == bool(other):
        raise click.UsageError("Give either --vcf or --run.")
    threads = available_threads()
    matches = match_runs(folder, other, threads) if other else match_learned(folder, vcf, threads)
    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    table.writerow(field.name for field in fields(Match))
    table.writerows(map(astuple, matches))
