"""How a message refers to a setting, an input or a command, without saying how it is spelled.

    f"Add their genotypes, or set {option('pool_size')}."

`InputError` and `Finding` take such text. Each interface then names the setting in its own way.
"""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, computed_field

Interface = Literal["python", "cli", "http", "page"]

# Unicode keeps these characters for a program's own use, so users' text is never taken for a mark.
_OPEN, _BETWEEN, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARK = re.compile(f"{_OPEN}(option|command|action){_BETWEEN}(.+?){_BETWEEN}(.*?){_CLOSE}")

ACTIONS: dict[str, dict[Interface, str]] = {
    "check": {
        "python": "ambiscope.check()",
        "cli": "`ambiscope check`",
        "http": "POST /api/intake/checks",
        "page": "Checks",
    },
    "map": {
        "python": "ambiscope.make_map()",
        "cli": "`ambiscope map`",
        "http": "POST /api/runs/{run_id}/map",
        "page": "Map",
    },
    "match": {
        "python": "`ambiscope match`",
        "cli": "`ambiscope match`",
        "http": "POST /api/runs/{run_id}/identities",
        "page": "Who are the learned donors?",
    },
}


def option(name: str, value: str = "") -> str:
    """A field of `Settings` or `Inputs`, and perhaps a value for it."""
    return f"{_OPEN}option{_BETWEEN}{name}{_BETWEEN}{value}{_CLOSE}"


def command(text: str) -> str:
    """What is typed into a terminal, whichever interface says so."""
    return f"{_OPEN}command{_BETWEEN}{text}{_BETWEEN}{_CLOSE}"


def action(name: str) -> str:
    """One of the `ACTIONS`, which each interface offers in its own place."""
    return f"{_OPEN}action{_BETWEEN}{name}{_BETWEEN}{_CLOSE}"


class Mention(BaseModel):
    """A setting, an input, a command or an action that a sentence refers to."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["option", "command", "action"]
    name: str
    value: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def title(self) -> str:
        """What the page calls it."""
        return self.spelled("page")

    def spelled(self, interface: Interface) -> str:
        from ambiscope.base.settings import Inputs, Settings  # which raise errors that need this

        name, value = self.name, self.value
        if self.kind == "command":
            return name if interface == "page" else f"`{name}`"
        if self.kind == "action":
            return ACTIONS.get(name, {}).get(interface, name)
        field = (Inputs.model_fields | Settings.model_fields).get(name)
        if interface == "cli":
            return f"--{name.replace('_', '-')} {value}".strip()
        if interface == "page":
            return ((field and field.title) or name) + (value and f": {value}")
        if interface == "http" and field:
            name = f"{'inputs' if name in Inputs.model_fields else 'settings'}.{name}"
        return name + (value and f'="{value}"')


Part = str | Mention


def parts_of(marked: str) -> list[Part]:
    parts: list[Part] = []
    end = 0
    for mark in _MARK.finditer(marked):
        mention = Mention.model_validate({"kind": mark[1], "name": mark[2], "value": mark[3]})
        parts += [marked[end : mark.start()], mention]
        end = mark.end()
    return [part for part in (*parts, marked[end:]) if part]


def sentence(parts: list[Part], interface: Interface) -> str:
    return "".join(part if isinstance(part, str) else part.spelled(interface) for part in parts)


def marked_text(parts: list[Part]) -> str:
    """The reverse of `parts_of`."""
    return "".join(
        p if isinstance(p, str) else f"{_OPEN}{p.kind}{_BETWEEN}{p.name}{_BETWEEN}{p.value}{_CLOSE}"
        for p in parts
    )


def spelled(marked: str, interface: Interface) -> str:
    return sentence(parts_of(marked), interface)


def mentioning(**marked: str) -> dict[str, list[Part]]:
    """The parts of those texts that mention anything."""
    return {field: parts_of(text) for field, text in marked.items() if _MARK.search(text)}


class Worded(BaseModel):
    """Plain sentences, and for those that mention something, the parts to word them anew."""

    parts: dict[str, list[Part]] = {}

    def worded(self, interface: Interface) -> Self:
        texts = {field: sentence(parts, interface) for field, parts in self.parts.items()}
        return self.model_copy(update=texts)
