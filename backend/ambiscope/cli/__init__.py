"""The `ambiscope` command: finds the subcommands, and turns users' errors into one message."""

import pkgutil
from importlib import import_module
from typing import Any, cast

import click

from ambiscope.base.collector import collect_seldom
from ambiscope.base.errors import InputError
from ambiscope.cli import commands


class _Commands(click.Group):
    def __call__(self, *args: Any, **keywords: Any) -> Any:
        collect_seldom()  # called, and not invoked by other code, it has the process to itself
        return super().__call__(*args, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name.rstrip("_") for m in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:  # import_.py holds `import`
                found = import_module(f"{commands.__name__}.{module.name}")
                return cast(click.Command, found.command)
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(error.worded("cli")) from None
        except BrokenPipeError:
            raise  # `| head`, which click ends quietly
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(
                f"{where}{error.strerror or error}. Check the path, its permissions and free space."
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ambiscope")
def main() -> None:
    """QC of ambient contamination in pooled single-cell RNA, ATAC and multiome experiments."""
