"""Barcode lists and tables."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TextIO

import numpy as np
import pandas as pd

from ambiscope.base.progress import Progress
from ambiscope.qc.listing import droplet_table
from ambiscope.qc.selection import Selection

# '+a gets an apostrophe as +a does, so that a reader can always take one off.
FORMULA = r"'*[-=+@\t\r]"
_FORMULA = re.compile(FORMULA)
_BLOCK_ROWS = 20_000


def lines(barcodes: Iterable[str]) -> str:
    return "".join(f"{barcode}\n" for barcode in barcodes)


def as_text(text: str) -> str:
    """What a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if _FORMULA.match(text) else text


def write_csv(
    table: pd.DataFrame, path: Path | TextIO, append: bool = False, separator: str = ","
) -> None:
    safe = {}
    for name in table.select_dtypes([object, "category"]):
        texts = table[name].dropna().unique()
        if risky := {text: as_text(text) for text in texts if as_text(text) != text}:
            safe[str(name)] = table[name].astype(object).replace(risky)
    table.assign(**safe).to_csv(
        path,
        sep=separator,
        mode="a" if append else "w",
        header=not append,
        index=False,
        lineterminator="\n",
    )


def safe_file_name(name: str) -> str:
    """No folder, no hidden file, and nothing that Windows or a shell would trip on."""
    return re.sub(r"[^\w.-]+", "_", name).strip("._-")[:60] or "unnamed"


def unique_file_names(names: Iterable[str]) -> list[str]:
    """Safe ones, which differ even where a disk ignores case."""
    stems: dict[str, str] = {}
    for stem in map(safe_file_name, names):
        while stem.casefold() in stems:
            stem += "_"
        stems[stem.casefold()] = stem
    return list(stems.values())


def write_barcodes(selection: Selection, path: Path) -> None:
    path.write_text(lines(selection.barcodes), "utf-8", newline="\n")


def write_barcode_csv(selection: Selection, path: Path) -> None:
    write_csv(pd.DataFrame({"Barcode": selection.barcodes}, dtype=object), path)


def write_droplets(selection: Selection, path: Path, progress: Progress) -> None:
    size = len(selection.droplets)
    blocks = np.array_split(np.arange(size), size // _BLOCK_ROWS + 1)
    for number, rows in enumerate(blocks):
        progress("Writing the table", number / len(blocks))
        write_csv(droplet_table(selection, rows), path, append=number > 0)


def write_lists(selection: Selection, path: Path, by: Literal["donor", "sample"]) -> None:
    """A list for each group's kept singlets, and one for any other droplets that are kept."""
    droplets = selection.droplets
    groups = droplets.donor if by == "donor" else droplets.sample
    assigned = selection.kept & droplets.singlet & (groups.code < len(groups.names))
    lists = [(name, assigned & groups.among([name])) for name in groups.names]
    lists.append((f"no_single_{by}", selection.kept & ~assigned))
    stems = unique_file_names(name for name, _ in lists)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for stem, (_, rows) in zip(stems, lists, strict=True):
            if rows.any():
                archive.writestr(f"{stem}.txt", lines(droplets.barcodes[rows]))
