import sys
from pathlib import Path
from typing import Any, get_args

import click

from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import given, options_from
from ambiscope.cli.reviewing import FILE, open_review, review_options
from ambiscope.qc.link_settings import Ambient, LinkSettings


@click.command("links")
@click.option("--gtf", type=FILE, help="Genes; not needed after Cell Ranger ARC's matrix.")
@options_from(LinkSettings)
@click.option(
    "--ambient", type=click.Choice(get_args(Ambient)), help="Test only this matched group."
)
@click.option("--reference", type=FILE, help="The genome (FASTA), for signac to match GC content.")
@review_options
def command(
    folder: Path, gtf: Path | None, ambient: Ambient | None, reference: Path | None, **flags: Any
) -> None:
    """Print the pairs of a gene and a peak within 500 kb, with the evidence for a link, as a TSV.

    The nuclei are those that pass the cutoffs. A summary goes to standard error.
    """
    from ambiscope import api
    from ambiscope.links.finding import write_links

    settings = given({name: flags.pop(name) for name in LinkSettings.model_fields})
    review = open_review(folder, flags)
    with progress_bars() as progress:
        links = api.find_links(
            review, gtf=gtf, ambient=ambient, reference=reference, progress=progress, **settings
        )
    write_links(links, sys.stdout)
    click.echo(links.tally.sentence, err=True)
