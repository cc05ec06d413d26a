"""All libraries' droplet tables end to end, with a file for each column.

Parsing a hundred TSVs takes many seconds. These files are mapped, and read only where used.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F64, Array
from ambiscope.base.columns import DROPLET_COLUMNS
from ambiscope.base.study_folder import DROPLETS, not_a_study
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.qc.droplets import Groups

_BARCODE = "barcode"


def save_columns(folder: Path, tables: Iterable[pd.DataFrame]) -> None:
    """A column that no library fills gets no file."""
    (folder / DROPLETS).mkdir()
    parts: dict[str, list[Any]] = {column.name: [] for column in DROPLET_COLUMNS}
    for table in tables:
        for column in DROPLET_COLUMNS:
            values = table[column.name]
            if column.name == _BARCODE:
                parts[_BARCODE].append(as_bytes(values.tolist()))
            elif column.kind == "text":
                parts[column.name].append(Groups.of(values))
            else:
                parts[column.name].append(values.to_numpy(np.float64, na_value=np.nan))
    for column in DROPLET_COLUMNS:
        pieces = parts.pop(column.name)
        if isinstance(pieces[0], Groups):
            save_labels(
                folder, column.name, Groups.of(np.concatenate([g.labels() for g in pieces]))
            )
        elif column.name == _BARCODE or not all(np.isnan(piece).all() for piece in pieces):
            np.save(folder / DROPLETS / f"{column.name}.npy", np.concatenate(pieces))


def save_labels(folder: Path, name: str, groups: Groups) -> None:
    path = folder / DROPLETS / f"{name}.npy"
    path.unlink(missing_ok=True)  # a reader may have it mapped
    np.save(path, groups.code.astype(np.int32))
    path.with_suffix(".json").write_text(json.dumps(groups.names), "utf-8")


class StoredColumns:
    def __init__(self, folder: Path, size: int) -> None:
        try:
            self._arrays: dict[str, Array] = {
                path.stem: np.asarray(np.load(path, mmap_mode="r"))
                for path in (folder / DROPLETS).glob("*.npy")
            }
            self.labels = {
                path.stem: Groups(tuple(json.loads(path.read_bytes())), self._arrays[path.stem])
                for path in (folder / DROPLETS).glob("*.json")
            }
            self.barcodes = self._arrays[_BARCODE]
        except (OSError, ValueError, KeyError, EOFError, TokenError) as error:
            raise not_a_study(folder, f"Its folder {DROPLETS} is missing or damaged.") from error
        if "call" not in self.labels or any(len(each) != size for each in self._arrays.values()):
            raise not_a_study(folder, f"Its folder {DROPLETS} is not of these libraries.")
        self._blank = np.broadcast_to(np.nan, size)

    def has(self, name: str) -> bool:
        return bool(self.labels[name].names) if name in self.labels else name in self._arrays

    def numbers(self, name: str) -> F64:
        return self._arrays.get(name, self._blank)

    def groups(self, name: str) -> Groups:
        return self.labels.get(name) or Groups((), np.zeros(len(self._blank), np.int64))

    def table(self, rows: slice) -> pd.DataFrame:
        """As `Run.droplets`. A column that came after the study was made is blank."""
        columns: dict[str, Any] = {}
        barcodes = np.array(list(map(bytes.decode, self.barcodes[rows].tolist())), object)
        size = len(barcodes)
        blanks = {  # most columns are blank in any one study, so they share these
            "text": np.full(size, None),
            "integer": pd.arrays.IntegerArray(np.zeros(size, np.int64), np.ones(size, np.bool_)),
        }
        for column in DROPLET_COLUMNS:
            name = column.name
            if name == _BARCODE:
                columns[name] = barcodes
            elif column.kind in blanks and not self.has(name):
                columns[name] = blanks[column.kind]
            elif column.kind == "text":
                columns[name] = self.labels[name].take(rows).labels()
            elif column.kind == "integer":
                blank = np.isnan(values := self.numbers(name)[rows])
                whole = np.where(blank, 0, values).astype(np.int64)
                columns[name] = pd.arrays.IntegerArray(whole, blank)
            else:
                columns[name] = self.numbers(name)[rows]
        return pd.DataFrame(columns, copy=False)
