"""Groups of droplets that may be captures, and the columns of an h5ad that give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from ambiscope.base.arrays import I32, Bytes
from ambiscope.base.user_files.barcodes import match_barcodes
from ambiscope.base.user_files.streams import damaged

UNLABELLED = "unlabelled"
_STORED = "counts/columns.npz"
Obs = tuple[Bytes, dict[str, Bytes]]  # an h5ad's barcodes and some of its columns, in its order


@dataclass(frozen=True)
class CaptureLabels:
    source: str  # as a sentence names it
    names: tuple[str, ...]
    code: I32  # per barcode
    interleaved: bool = False  # in the h5ad's rows, where merged files would each be a block

    @classmethod
    def of(cls, source: str, texts: Bytes) -> Self:
        found, code = np.unique(texts, return_inverse=True)
        texts_ = [text.decode(errors="replace") or UNLABELLED for text in found.tolist()]
        names = sorted(set(texts_), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))
        place = {name: number for number, name in enumerate(names)}
        return cls(source, tuple(names), np.array([place[t] for t in texts_], np.int32)[code])

    def divide_as(self, other: "CaptureLabels") -> bool:
        """Whether they make the same groups, under whatever names."""
        return len(self.names) == len(other.names) == self.n_crossed(other)

    def n_crossed(self, other: "CaptureLabels") -> int:
        """The groups that both make together."""
        return len(np.unique(self.code.astype(np.int64) << 32 | other.code))


def lined_up(
    names: Bytes, columns: Mapping[str, Bytes], barcodes: Bytes
) -> dict[str, CaptureLabels]:
    """A matrix's columns, for the barcodes of a run."""
    rows, found = match_barcodes(names, barcodes), {}
    for column, values in columns.items():
        texts = np.zeros(len(barcodes), values.dtype)
        texts[rows[rows >= 0]] = values[rows >= 0]
        labels = CaptureLabels.of(f"the column {column}", texts)
        found[column] = replace(labels, interleaved=_interleaved(values))
    return found


def _interleaved(values: Bytes) -> bool:
    """Whether neighbours differ at least half as often as in a random order."""
    sizes = np.unique(values, return_counts=True)[1]
    by_chance = len(values) - (sizes**2).sum() / max(len(values), 1)
    return bool(2 * np.count_nonzero(values[1:] != values[:-1]) > by_chance)


def save_columns(obs: Obs, folder: Path) -> None:
    """Beside the counts, so that a new fit needs no h5ad."""
    barcodes, columns = obs
    if columns:
        values = np.array(list(columns.values()))
        np.savez_compressed(folder / _STORED, barcodes=barcodes, names=[*columns], values=values)


def load_columns(folder: Path) -> Obs:
    if not (folder / _STORED).exists():
        return np.zeros(0, "S1"), {}
    try:
        with np.load(folder / _STORED) as stored:
            barcodes, names = stored["barcodes"].astype("S"), stored["names"].tolist()
            values = stored["values"].astype("S").reshape(len(names), len(barcodes))
            return barcodes, dict(zip(names, values, strict=True))
    except (OSError, ValueError, LookupError, EOFError, BadZipFile) as error:
        raise damaged(folder, f"its {_STORED} does not fit its barcodes") from error
