"""Flags made from the fields of a settings model."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import click
from pydantic import BaseModel

Command = TypeVar("Command", bound=Callable[..., Any])

out_option = click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A new folder for the results."
)
from_option = click.option(
    "--from",
    "folder",
    type=click.Path(path_type=Path),
    help="A Cell Ranger, ARC or STARsolo folder, in which to find the files that no flag gives.",
)
threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="Threads to use; by default one per core."
)


def _flag_type(annotation: Any) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType, Annotated):
        return _flag_type(next(a for a in arguments if a is not NoneType))
    if origin is Literal:
        return {"type": click.Choice(arguments)}
    if annotation == list[Path]:
        return _flag_type(Path) | {"multiple": True}
    if annotation is Path:
        return {"type": click.Path(path_type=Path, readable=False)}
    if annotation is bool:
        return {"is_flag": True, "default": None}
    if origin is list:
        return {"metavar": "A,B"}
    return {"type": annotation}


def options_from(
    model: type[BaseModel], leave_out: tuple[str, ...] = (), hidden: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """A flag for each field. Flags have no default of their own: see `given`."""

    def decorate(command: Command) -> Command:
        for name, field in reversed(model.model_fields.items()):
            if name in leave_out:
                continue
            default = "" if field.default in (None, [], False) else f"  [default: {field.default}]"
            command = click.option(
                "--" + name.replace("_", "-"),
                help=f"{field.description}{default}",
                hidden=name in hidden,
                **_flag_type(field.annotation),
            )(command)
        return command

    return decorate


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that the user typed."""
    return {name: value for name, value in flags.items() if value not in (None, ())}
