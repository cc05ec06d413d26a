"""An AnnData in HDF5 whose matrices grow by rows, so that they are never in memory whole."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata.io import write_elem
from scipy import sparse

from ambiscope.base.arrays import Array, starts_of
from ambiscope.base.chunks import CHUNK, CHUNKED, packed


class _GrowingArray:
    def __init__(self, group: Any, name: str) -> None:
        self._dataset = group.create_dataset(name, (0,), "<i4", **CHUNKED)
        self._written, self._rest = 0, np.empty(0, "<i4")

    def append(self, values: Array) -> None:
        values = np.concatenate([self._rest, values], dtype="<i4")
        self._dataset.resize((self._written + len(values),))
        whole = len(values) - len(values) % CHUNK
        for chunk in values[:whole].reshape(-1, CHUNK):
            self._write(chunk)
        self._rest = values[whole:].copy()

    def finish(self) -> None:
        if len(self._rest):
            self._write(self._rest)

    def _write(self, chunk: Array) -> None:
        self._dataset.id.write_direct_chunk((self._written,), packed(chunk, 4))
        self._written += CHUNK


class _GrowingMatrix:
    def __init__(self, group: Any, width: int) -> None:
        self._group, self._width = group, width
        self._data, self._indices = _GrowingArray(group, "data"), _GrowingArray(group, "indices")
        self._lengths: list[Array] = [np.empty(0, np.int64)]

    def append(self, block: sparse.csr_matrix) -> None:
        self._data.append(block.data)
        self._indices.append(block.indices)
        self._lengths.append(np.diff(block.indptr))

    def finish(self) -> None:
        self._data.finish()
        self._indices.finish()
        self._group["indptr"] = starts = starts_of(np.concatenate(self._lengths))
        encoding = {"encoding-type": "csr_matrix", "encoding-version": "0.1.0"}
        self._group.attrs.update(encoding, shape=(len(starts) - 1, self._width))


class GrowingAnnData:
    """`check_disk` raises if a write has failed, as `new_hdf5` gives it."""

    def __init__(
        self, group: Any, check_disk: Callable[[], None], width: int, layers: Sequence[str]
    ) -> None:
        self._group, self._check_disk = group, check_disk
        group.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        write_elem(group, "layers", {})
        places = {"X": "X"} | {name: f"layers/{name}" for name in layers}
        self._matrices = {
            name: _GrowingMatrix(group.create_group(place), width) for name, place in places.items()
        }

    def annotate(self, obs: pd.DataFrame, var: pd.DataFrame, uns: Mapping[str, str]) -> None:
        options = {"compression": "gzip", "compression_opts": 1}
        for name, element in (("obs", obs), ("var", var), ("uns", dict(uns))):
            write_elem(self._group, name, element, dataset_kwargs=options)
            self._check_disk()

    def append(self, block: Mapping[str, sparse.csr_matrix]) -> None:
        """The next rows of X and of each layer."""
        for name, matrix in self._matrices.items():
            matrix.append(block[name])
            self._check_disk()

    def finish(self) -> None:
        for matrix in self._matrices.values():
            matrix.finish()
