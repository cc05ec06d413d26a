from pathlib import Path
from typing import Any

import click

from ambiscope.base.mentions import option, spelled
from ambiscope.cli.reviewing import open_review, review_options


@click.command("filter")
@review_options
def command(folder: Path, **flags: Any) -> None:
    """Print the barcodes of a run that pass the cutoffs, one a line.

    With no cutoffs, these are all the singlets. The tally goes to standard error, and so does a
    suggestion for each ambient fraction that has no cutoff.
    """
    from ambiscope.qc.exports.tables import lines

    review = open_review(folder, flags)
    click.echo(lines(review.barcodes), nl=False)
    tally = review.tally
    click.echo(f"Kept {tally.kept:,} of {tally.tested:,} tested droplets.", err=True)
    for reason in tally.reasons:
        click.echo(f"{reason.droplets:>9,}  {reason.label}", err=True)
    for warning in tally.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for suggestion in review.suggestions:
        if getattr(review.cutoffs, suggestion.cutoff) is None:
            flag = spelled(option(suggestion.cutoff, str(suggestion.value)), "cli")
            click.echo(f"Suggested: {flag}. {suggestion.reason}", err=True)
