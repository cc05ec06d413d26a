from typing import Any

import click

from ambiscope.base.settings import Inputs, Settings
from ambiscope.cli.alerts import echo_alerts
from ambiscope.cli.bars import progress_bars
from ambiscope.cli.options import from_option, given, options_from, out_option, threads_option


@click.command("run")
@from_option
@options_from(Inputs)
@options_from(Settings)
@threads_option
@out_option
def command(**flags: Any) -> None:
    """Call droplets and estimate their ambient fractions."""
    from ambiscope.api import run

    with progress_bars() as progress:
        result = run(**given(flags), progress=progress)
    echo_alerts(result.summary.alerts)
    calls = ", ".join(f"{count:,} {call}" for call, count in result.summary.calls.items() if count)
    click.echo(f"Droplets: {calls or 'none'}. Results are in {result.folder}.", err=True)
