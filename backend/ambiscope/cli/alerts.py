"""Alerts on the terminal."""

from collections.abc import Iterable

import click

from ambiscope.base.summary import Finding


def echo_alerts(findings: Iterable[Finding]) -> None:
    for finding in (each.worded("cli") for each in findings):
        if finding.level == "warning":
            file = f"{finding.file}: " if finding.file else ""
            click.echo(f"Alert: {file}{finding.message} {finding.remedy}", err=True)
