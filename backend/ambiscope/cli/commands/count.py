from pathlib import Path
from typing import Any

import click

from ambiscope.base.settings import CountSettings, Inputs, validated
from ambiscope.cli.alerts import echo_alerts
from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import from_option, given, options_from, out_option, threads_option


@click.command("count")
@from_option
@options_from(Inputs, leave_out=("donor_list", "cell_types", "hashtag_table"))
@options_from(CountSettings)
@threads_option
@out_option
def command(folder: Path | None, out: Path, threads: int | None, **flags: Any) -> None:
    """Count alleles and features, for `run --counts` or for vireo."""
    from ambiscope.base.user_files.folders import inputs_from
    from ambiscope.core.count import count
    from ambiscope.core.threads import available_threads

    inputs, settings = inputs_from(folder, given(flags)), validated(CountSettings, given(flags))
    with progress_bars() as progress:
        counts, findings = count(inputs, settings, out, threads or available_threads(), progress)
    echo_alerts(findings)
    sizes = f"{len(counts.barcodes):,} barcodes at {len(counts.sites):,} SNPs"
    click.echo(f"Counted {sizes}. Results are in {out}.", err=True)
