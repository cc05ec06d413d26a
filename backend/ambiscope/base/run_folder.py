"""A finished run on disk: written whole or not at all, and read lazily."""

import csv
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ambiscope.base.arrays import Array
from ambiscope.base.columns import DECIMALS, DONOR_COLUMNS, DROPLET_COLUMNS, DTYPES, Column
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.summary import RUN_FORMAT, Summary

if TYPE_CHECKING:
    import pandas as pd

    from ambiscope.base.counts import Counts

LEARNED_GENOTYPES = "learned_genotypes.vcf.gz"

# Arrays by column name. Text is of dtype object; a column that is left out is all missing.
Table = Mapping[str, Array]


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A scratch folder that becomes `out` if the block succeeds, and vanishes if it does not."""
    out = out.resolve()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(
            "output_exists",
            out,
            "The output folder already exists and is not empty.",
            "Choose another folder, or delete this one.",
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as private:
        scratch = Path(private, "out")
        scratch.mkdir()
        yield scratch
        if out.is_dir():
            # It may be a mount point or the working directory, so it is filled, not replaced.
            for entry in scratch.iterdir():
                shutil.move(entry, out)
        else:
            scratch.rename(out)


def write_run(folder: Path, droplets: Table, donors: Table, summary: Summary) -> None:
    _write_table(folder / "droplets.tsv", DROPLET_COLUMNS, droplets)
    _write_table(folder / "donors.tsv", DONOR_COLUMNS, donors)
    (folder / "summary.json").write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")


def _cells(column: Column, values: Array) -> list[Any]:
    if column.kind == "text":
        return list(values)
    kind = int if column.kind == "integer" else float
    rounded = np.round(values.astype(np.float64), DECIMALS).tolist()
    return [None if math.isnan(value) else kind(value) for value in rounded]


def _write_table(path: Path, columns: tuple[Column, ...], table: Table) -> None:
    missing = [None] * len(table[columns[0].name])
    cells = [_cells(c, table[c.name]) if c.name in table else missing for c in columns]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(column.name for column in columns)
        writer.writerows(zip(*cells, strict=True))


class Run:
    """The results in a run's folder."""

    def __init__(self, folder: os.PathLike[str] | str) -> None:
        self.folder = Path(folder)
        try:
            self.summary = Summary.model_validate_json((self.folder / "summary.json").read_bytes())
        except (OSError, ValueError) as error:
            raise self._unreadable("summary.json") from error
        if self.summary.format > RUN_FORMAT:
            raise InputError(
                "newer_format",
                self.folder,
                "A newer Ambiscope wrote this run.",
                "Upgrade Ambiscope.",
            )

    @cached_property
    def droplets(self) -> "pd.DataFrame":
        """A row for each tested droplet."""
        return self._read_table("droplets.tsv", DROPLET_COLUMNS)

    @cached_property
    def donors(self) -> "pd.DataFrame":
        """A row for each donor."""
        return self._read_table("donors.tsv", DONOR_COLUMNS)

    @cached_property
    def counts(self) -> "Counts":
        """Allele and feature counts of all barcodes."""
        from ambiscope.base.counts_file import load_counts

        return load_counts(self.folder)

    def _read_table(self, name: str, columns: tuple[Column, ...]) -> "pd.DataFrame":
        import pandas as pd  # a quarter of a small run's time, so only for those who ask

        dtypes = {column.name: DTYPES[column.kind] for column in columns}
        try:
            table = pd.read_csv(
                self.folder / name,
                sep="\t",
                usecols=[column.name for column in columns if column.since <= self.summary.format],
                dtype=dtypes,
                keep_default_na=False,  # a donor may be called NA
                na_values=[""],
                float_precision="round_trip",
            )
        except (OSError, ValueError) as error:
            raise self._unreadable(name) from error
        for place, column in enumerate(columns):
            if column.name not in table:
                blank = pd.Series(index=table.index, dtype=dtypes[column.name])
                table.insert(place, column.name, blank)
        return table

    def _unreadable(self, name: str) -> InputError:
        return InputError(
            "not_a_run",
            self.folder,
            f"Its {name} is missing or damaged.",
            f"Give a folder that {command('ambiscope run')} wrote.",
        )
