"""Which of a VCF's samples the user means."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.user_files.streams import Source, name_of
from ambiscope.base.user_files.tables import cell, plain, read_rows

_HEADING = re.compile(
    r"(vcf|pooled)?(donor|sample|individual|subject|patient|genotype|line|cellline|name|i?id)s?"
    r"(name|id)?s?|x|v1"
)
_SHOWN = 8
_SEARCHED_COLUMNS = 50


def _loose(name: str) -> str:
    """A spreadsheet turns 007 into 7, and people change case."""
    return name.lstrip("0") if name.isdigit() else unicodedata.normalize("NFKC", name).casefold()


def donor_finder(donors: Sequence[str]) -> Callable[[str], str | None]:
    """A function from a name, as someone typed it, to the one donor that it can mean."""
    exact = set(donors)
    loose: dict[str, str | None] = {}
    for donor in donors:
        loose[_loose(donor)] = None if _loose(donor) in loose else donor
    return lambda name: name if name in exact else loose.get(_loose(name))


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
    return ", ".join(name[:60] for name in names[:_SHOWN]) + more


def match_donors(
    names: Sequence[str], donors: Sequence[str], file: Path | str | None = None
) -> tuple[str, ...]:
    """The named donors, in the VCF's spelling and order."""
    find = donor_finder(donors)
    found = {name: find(name) for name in names}
    if unknown := [name for name, donor in found.items() if donor is None]:
        raise InputError(
            "donor_unknown",
            file,
            f"The VCF has no sample called {some(unknown)}.",
            f"Choose among {some(donors)}." if donors else "Give a VCF with samples.",
        )
    chosen = set(found.values())
    return tuple(donor for donor in donors if donor in chosen)


def read_donor_list(
    source: Source, donors: Sequence[str], name: Path | str | None = None
) -> tuple[str, ...]:
    """The donors that a list names: one a line, in a table's column, or all on one line."""
    spaced = any(" " in donor for donor in donors)
    rows = list(read_rows(source, name, "\t;," if spaced else "\t;, "))
    find = donor_finder(donors)
    rows = [row for row in rows if find(row[0]) or not row[0].startswith("#")] or rows
    width = min(max(map(len, rows)), _SEARCHED_COLUMNS)
    lines = [[cell(row, column) for row in rows] for column in range(width)]
    if len(rows) <= 2:
        lines.append(rows[-1])
    names = max(lines, key=lambda line: len(set(map(find, line)) - {None}))
    names = [name for name in names if name]
    first = next((i for i, name in enumerate(names) if find(name)), len(names))
    # What stands above the first donor may be a misspelt one, unless it reads like a heading.
    headings = [i for i in range(first) if _HEADING.fullmatch(plain(names[i]))]
    titles = [i for i in range(first) if " " in names[i]] if len(rows[0]) == 1 else []
    names = names[max(headings or titles, default=-1) + 1 :]
    return match_donors(names or rows[0], donors, name_of(source, name))
