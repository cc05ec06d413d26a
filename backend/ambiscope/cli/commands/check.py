import textwrap
from pathlib import Path
from typing import Any

import click

from ambiscope.base.settings import Inputs, Settings, validated
from ambiscope.cli.options import from_option, given, options_from, threads_option

_COLOURS = {"fine": "green", "unchecked": "blue", "warning": "yellow", "refusal": "red"}
_INDENT = " " * 10


@click.command("check")
@from_option
@options_from(Inputs)
@options_from(Settings)
@threads_option
@click.option("--out", hidden=True, expose_value=False)  # so that a run's flags can be pasted
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def command(folder: Path | None, threads: int | None, as_json: bool, **flags: Any) -> None:
    """Check a run's files in seconds. The exit status is 1 if the run would be refused."""
    import json

    from ambiscope.base.user_files.folders import inputs_from
    from ambiscope.core.preflight import check_inputs
    from ambiscope.core.threads import available_threads

    inputs, settings = inputs_from(folder, given(flags)), validated(Settings, given(flags))
    findings = check_inputs(inputs, settings, threads or available_threads())
    findings = [finding.worded("cli") for finding in findings]
    if as_json:
        click.echo(json.dumps([finding.model_dump() for finding in findings], indent=2))
    for finding in () if as_json else findings:
        level = click.style(finding.level.ljust(len(_INDENT)), fg=_COLOURS[finding.level])
        click.echo(f"{level}{finding.file + ': ' if finding.file else ''}{finding.message}")
        if finding.level in ("warning", "refusal"):
            advice = f"{finding.cause} {finding.remedy} [{finding.code}]".strip()
            click.echo(textwrap.indent(advice, _INDENT))
    if any(finding.level == "refusal" for finding in findings):
        raise SystemExit(1)
