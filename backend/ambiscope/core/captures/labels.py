"""Groups of droplets that may be captures, and the columns of an h5ad that give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from ambiscope.base.arrays import I32, Bytes
from ambiscope.base.user_files.barcodes import match_barcodes
from ambiscope.base.user_files.streams import damaged

UNLABELLED = "unlabelled"
_STORED = "counts/columns.npz"


@dataclass(frozen=True)
class Labels:
    source: str  # as a sentence names it
    names: tuple[str, ...]
    code: I32  # per barcode

    @classmethod
    def of(cls, source: str, texts: Bytes) -> Self:
        found, code = np.unique(texts, return_inverse=True)
        texts_ = [text.decode(errors="replace") or UNLABELLED for text in found.tolist()]
        names = sorted(set(texts_), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))
        place = {name: number for number, name in enumerate(names)}
        return cls(source, tuple(names), np.array([place[t] for t in texts_], np.int32)[code])

    def divide_as(self, other: "Labels") -> bool:
        """Whether they make the same groups, under whatever names."""
        return len(self.names) == len(other.names) == self.n_crossed(other)

    def n_crossed(self, other: "Labels") -> int:
        """The groups that both make together."""
        return len(np.unique(self.code.astype(np.int64) << 32 | other.code))


def lined_up(names: Bytes, columns: Mapping[str, Bytes], barcodes: Bytes) -> dict[str, Labels]:
    """A matrix's columns, for the barcodes of a run."""
    rows, found = match_barcodes(names, barcodes), {}
    for column, values in columns.items():
        texts = np.zeros(len(barcodes), values.dtype)
        texts[rows[rows >= 0]] = values[rows >= 0]
        found[column] = Labels.of(f"the column {column}", texts)
    return found


def save_columns(columns: Mapping[str, Labels], folder: Path) -> None:
    """Beside the counts, so that a new fit needs no h5ad."""
    if columns:
        arrays: dict[str, Any] = {"columns": list(columns)}
        for at, labels in enumerate(columns.values()):
            arrays |= {f"names{at}": labels.names, f"code{at}": labels.code}
        np.savez_compressed(folder / _STORED, **arrays)


def load_columns(folder: Path) -> tuple[Bytes, dict[str, Bytes]]:
    """The barcodes, and the columns that `save_columns` wrote."""
    if not (folder / _STORED).exists():
        return np.zeros(0, "S1"), {}
    try:
        barcodes = np.load(folder / "counts/barcodes.npy")
        with np.load(folder / _STORED) as stored:
            return barcodes, {
                name: np.strings.encode(stored[f"names{at}"], "utf-8")[
                    stored[f"code{at}"].reshape(barcodes.shape)
                ]
                for at, name in enumerate(stored["columns"].tolist())
            }
    except (OSError, ValueError, LookupError, EOFError, BadZipFile) as error:
        raise damaged(folder, f"its {_STORED} does not fit its barcodes") from error
