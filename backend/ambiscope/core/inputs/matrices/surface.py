"""A file of hashtags' or antibodies' counts: a table, a CITE-seq-Count folder or a 10x matrix."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import no_sites
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.hashtag_table import bare_name
from ambiscope.base.user_files.roles import HDF5_MAGIC
from ambiscope.base.user_files.streams import open_bytes
from ambiscope.base.user_files.tables import plain
from ambiscope.core.inputs.matrices.count_table import read_count_table
from ambiscope.core.inputs.matrices.mtx_folder import read_mtx_folder
from ambiscope.core.inputs.matrices.stored import (
    StoredMatrix,
    checked_types,
    features_of,
    sorted_order,
    whole_counts,
)

# Sums that CITE-seq-Count, Seurat or a spreadsheet lists among the features.
_NO_FEATURES = re.compile(
    r"unmapped|nomatch|badstruct|ambiguous|total(reads)?|sum|n(count|feature).+"
)


def _stored(path: Path) -> StoredMatrix:
    if path.is_dir():
        return read_mtx_folder(path / "umi_count" if (path / "umi_count").is_dir() else path)
    with open_bytes(path) as stream:
        magic = stream.read(len(HDF5_MAGIC))
    if magic == HDF5_MAGIC:
        from ambiscope.core.inputs.matrices.hdf5 import read_hdf5

        return read_hdf5(path)
    return read_mtx_folder(path.parent) if magic == b"%%Matrix" else read_count_table(path)


def read_surface(path: Path, kind: str) -> Counts:
    """Its features but for genes and peaks. In a file that gives no types, all are of `kind`."""
    stored = _stored(path)
    types, genomic = checked_types(path, stored), {t.feature_type for t in TRAITS.values()}
    if set(types) <= genomic and len(types) <= limits.SURFACE_FEATURES:
        types = [kind] * len(types)
    keep = np.array(
        [
            t not in genomic and not _NO_FEATURES.fullmatch(plain(n))
            for t, n in zip(types, stored.names, strict=True)
        ]
    )
    if not keep.any() or not len(stored.barcodes):
        cause = "It has no counts of hashtags or antibodies."
        raise InputError("matrix_empty", path, cause, "Give the file that holds those.")
    rows, barcodes = stored.rows, stored.barcodes
    rows.data = whole_counts(rows.data, path)
    if (order := sorted_order(barcodes, path)) is not None:
        barcodes, rows = barcodes[order], rows[order]
    bare = list(map(bare_name, stored.names))
    stored = replace(stored, names=bare) if len(set(bare)) == len(bare) else stored
    return Counts(barcodes, no_sites(), {}, features_of(stored, rows, keep, feature_type=types))
