"""Feature-barcode matrices: 10x h5, mtx folders and h5ad. Importing this loads scipy."""

from pathlib import Path

from ambiscope.base.user_files.roles import HDF5_MAGIC
from ambiscope.base.user_files.streams import open_bytes
from ambiscope.core.inputs.matrices.mtx_folder import read_mtx_folder
from ambiscope.core.inputs.matrices.stored import Matrix, as_counts, not_a_matrix

__all__ = ["Matrix", "read_matrix"]


def read_matrix(path: Path) -> Matrix:
    """Genes as RNA and peaks as ATAC, for the barcodes that have any count."""
    if path.is_dir():
        return as_counts(path, read_mtx_folder(path))
    with open_bytes(path) as stream:
        magic = stream.read(len(HDF5_MAGIC))
    if magic == HDF5_MAGIC:
        from ambiscope.core.inputs.matrices.hdf5 import read_hdf5

        return as_counts(path, read_hdf5(path))
    hint = "it is one file of an mtx folder" if ".mtx" in path.suffixes else "it is not HDF5"
    raise not_a_matrix(path, hint)
