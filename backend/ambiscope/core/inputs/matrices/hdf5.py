"""10x h5 and h5ad, read so that nothing in the file can make HDF5 open another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.sparse

from ambiscope.base import limits, spill
from ambiscope.base.arrays import Array, Bytes
from ambiscope.base.chunks import read_range
from ambiscope.base.counts import FEATURE_TAGS
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.streams import damaged
from ambiscope.base.user_files.tables import plain
from ambiscope.core.inputs.matrices.mtx import MOST_COMPRESSION
from ambiscope.core.inputs.matrices.stored import (
    SparseRows,
    StoredMatrix,
    are_counts,
    not_a_matrix,
    require_size,
)

_COUNT_LAYERS = ("counts", "raw_counts", "raw")
# In the order in which they are tried: a sample or a batch may not be a capture.
_CAPTURE_COLUMNS = (
    "capture", "gem_well", "channel", "library", "library_id", "orig.ident", "sample", "sample_id",
    "sample_name", "batch", "lane",
)  # fmt: skip
_DENSE_VALUES = 1 << 24  # read at a time
_NAME_BYTES = 1024


class _Node:
    """A group or dataset that lies in the file itself."""

    def __init__(self, path: Path, node: Any) -> None:
        self.path, self.node = path, node

    def names(self) -> list[str]:
        return list(self.node) if isinstance(self.node, h5py.Group) else []

    def __contains__(self, name: str) -> bool:
        return name in self.names()

    def __getitem__(self, name: str) -> "_Node":
        if name not in self:
            raise not_a_matrix(self.path, f"it has no {name[:40]} in {self.node.name}")
        if isinstance(self.node.get(name, getlink=True), h5py.HardLink):
            node = self.node[name]
            if not isinstance(node, h5py.Dataset):
                return _Node(self.path, node)
            if not node.is_virtual and not node.external:
                if node.nbytes > MOST_COMPRESSION * self.path.stat().st_size + limits.MB:
                    raise damaged(self.path, f"{node.name} is larger than the file can hold")
                return _Node(self.path, node)
        raise InputError(
            "matrix_links",
            self.path,
            f"Its {name[:40]} is a link to data elsewhere, and links are not followed.",
            "Save the matrix again as one self-contained file.",
        )

    def attribute(self, name: str, default: Any = None) -> Any:
        value = self.node.attrs.get(name, default)
        return value.decode() if isinstance(value, bytes) else value

    def strings(self, longest: int = _NAME_BYTES) -> Bytes:
        if "categories" in self:  # a missing value has the code -1
            return np.append(self["categories"].strings(), b"")[self["codes"].node[:]]  # type: ignore[no-any-return]
        if "values" in self:
            return self["values"].strings(longest)
        require_size(self.path, len(self.node), 0, 0)
        values = self.node[:]
        if values.dtype.kind != "S":
            values = [v if isinstance(v, bytes) else str(v).encode() for v in values.tolist()]
            width = max(map(len, values), default=0)
        else:
            width = np.strings.str_len(values).max(initial=0)
        limits.within(width, longest, "bytes in a name", self.path, "Shorten the names.")
        return np.asarray(values, f"S{max(width, 1)}")

    def text(self) -> list[str]:
        return [value.decode(errors="replace") for value in self.strings().tolist()]


def _compressed(group: _Node, shape: tuple[int, int]) -> SparseRows:
    data, indices, starts = (group[name].node for name in ("data", "indices", "indptr"))
    require_size(group.path, max(shape), min(shape), max(len(data), len(indices), len(starts)))
    values = spill.room(data.shape, data.dtype)
    for block in spill.blocks(len(data)):
        plain_counts = data.dtype == np.int32
        values[block] = read_range(data, block.start, block.stop) if plain_counts else data[block]
    columns = spill.room(indices.shape, np.int32)
    for block in spill.blocks(len(indices)):
        columns[block] = found = read_range(indices, block.start, block.stop)
        if not 0 <= found.min() <= found.max() < shape[1]:  # scipy's loops trust them
            raise ValueError("its indices are out of range")
    arrays = spill.finished(values), spill.finished(columns), starts.astype(np.int32)[:]
    rows = scipy.sparse.csr_array(arrays, shape=shape)
    if (np.diff(rows.indptr) < 0).any():
        raise ValueError("its rows overlap")
    return rows


def _shape(values: Array) -> tuple[int, int]:
    first, second = map(int, values)
    return first, second


def _tenx_rows(group: _Node) -> SparseRows:
    return _compressed(group, _shape(group["shape"].node[:2])[::-1])


def _tags(features: _Node) -> dict[str, list[str]]:
    return {tag: features[tag].text() for tag in FEATURE_TAGS if tag in features}


def _version_3(root: _Node) -> StoredMatrix:
    group = root["matrix"]
    features = group["features"]
    return StoredMatrix(
        group["barcodes"].strings(limits.BARCODE_BYTES),
        features["id"].text(),
        features["name"].text(),
        features["feature_type"].text() if "feature_type" in features else None,
        _tenx_rows(group),
        corrected="droplet_latents" in root or "latent_cell_probability" in group,
        tags=_tags(features),
    )


def _version_2(root: _Node) -> StoredMatrix:
    """A group for each genome; in filtered files each has its own barcodes."""
    groups = [root[name] for name in root.names()]
    groups = [group for group in groups if "genes" in group]
    if not groups:
        raise not_a_matrix(root.path, "it is HDF5, but neither a 10x matrix nor an h5ad")
    lists = [group["barcodes"].strings(limits.BARCODE_BYTES) for group in groups]
    parts = [_tenx_rows(group) for group in groups]
    barcodes = lists[0]
    if not all(np.array_equal(barcodes, other) for other in lists):
        barcodes = np.unique(np.concatenate(lists))
        for at, own in enumerate(lists):
            part = parts[at].tocoo()
            places = np.searchsorted(barcodes, own)[part.row], part.col
            parts[at] = scipy.sparse.csr_array((part.data, places), (len(barcodes), part.shape[1]))
    return StoredMatrix(
        barcodes,
        [name for group in groups for name in group["genes"].text()],
        [name for group in groups for name in group["gene_names"].text()],
        None,
        scipy.sparse.hstack(parts, format="csr") if len(parts) > 1 else parts[0],
        corrected="background_removed" in root,
        tags={"genome": [g.node.name[1:] for g in groups for _ in range(len(g["genes"].node))]},
    )


def _anndata_rows(matrix: _Node) -> SparseRows:
    if isinstance(matrix.node, h5py.Dataset):
        n_barcodes, n_features = matrix.node.shape
        require_size(matrix.path, n_barcodes, n_features, 0)
        step = max(1, _DENSE_VALUES // max(n_features, 1))
        blocks = (matrix.node[at : at + step] for at in range(0, n_barcodes, step))
        return scipy.sparse.vstack([scipy.sparse.csr_array(b) for b in blocks], format="csr")
    shape = _shape(matrix.attribute("shape"))
    if matrix.attribute("encoding-type") == "csc_matrix":
        return _compressed(matrix, shape[::-1]).T.tocsr()
    return _compressed(matrix, shape)


def _capture_columns(obs: _Node) -> list[str]:
    by_plain = {plain(name): name for name in obs.names()}
    return [by_plain[plain(name)] for name in _CAPTURE_COLUMNS if plain(name) in by_plain]


def _obs_names(obs: _Node) -> Bytes:
    """Samples that were joined with their barcodes unchanged repeat them, so they get a suffix."""
    names = obs[obs.attribute("_index", "_index")].strings(limits.BARCODE_BYTES)
    if (names[1:] > names[:-1]).all() or len(np.unique(names)) == len(names):
        return names
    categorical = (name for name in obs.names() if "categories" in obs[name])
    for column in dict.fromkeys([*_capture_columns(obs), *categorical]):
        longer = np.strings.add(np.strings.add(names, b"-"), obs[column].strings())
        if longer.itemsize <= limits.BARCODE_BYTES and len(np.unique(longer)) == len(names):
            return longer
    return names


def _anndata(root: _Node) -> StoredMatrix:
    """The first of the usual places for counts that holds whole numbers."""
    layers = root["layers"].names() if "layers" in root else []
    places = [(root["layers"][name], root) for name in _COUNT_LAYERS if name in layers]
    places += [(root["X"], root)] if "X" in root or not places else []
    if "raw" in root and "X" in root["raw"]:
        places.append((root["raw"]["X"], root["raw"]))
    for matrix, owner in places:
        rows, features = _anndata_rows(matrix), owner["var"]
        if are_counts(rows.data):
            break
    index = features[features.attribute("_index", "_index")].text()

    def column(*names: str) -> list[str] | None:
        return next((features[name].text() for name in names if name in features), None)

    return StoredMatrix(
        _obs_names(root["obs"]),
        column("gene_ids", "gene_id") or index,
        column("gene_symbols", "gene_name", "feature_name") or index,
        column("feature_types"),
        rows,
        tags=_tags(features),
    )


@contextmanager
def _opened(path: Path) -> Iterator[_Node]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield _Node(path, file)
    except spill.ScratchError:
        raise
    except (OSError, RuntimeError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise damaged(path, f"HDF5 cannot read it ({str(error)[:100]})") from None


def read_hdf5(path: Path) -> StoredMatrix:
    with _opened(path) as root:
        if "matrix" in root and "features" in root["matrix"]:
            return _version_3(root)
        return _anndata(root) if "obs" in root else _version_2(root)


def read_obs(path: Path, wanted: str | None) -> tuple[Bytes, dict[str, Bytes], list[str]]:
    """An h5ad's barcodes, the columns that may name captures, and the names of all its columns."""
    with _opened(path) as root:
        if "obs" not in root:
            return np.zeros(0, "S1"), {}, []
        obs = root["obs"]
        known = [name for name in obs.names() if name != obs.attribute("_index", "_index")]
        chosen = [name for name in (wanted, *_capture_columns(obs)) if name and name in known]
        barcodes = _obs_names(obs) if chosen else np.zeros(0, "S1")
        columns = {name: obs[name].strings().reshape(barcodes.shape) for name in chosen}
        return barcodes, columns, known
