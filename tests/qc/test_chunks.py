"""Chunks that are packed and read directly, against HDF5's own filters."""

import h5py
import numpy as np
import pytest

from ambiscope.base.chunks import CHUNK, CHUNKED, packed, read_range

VALUES = np.random.default_rng(0).integers(2 ** np.linspace(1, 31, 2 * CHUNK + 9).astype(int))


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "file.h5", "w") as opened:
        yield opened


@pytest.mark.parametrize("options", [CHUNKED, {}, CHUNKED | {"shuffle": False}])
@pytest.mark.parametrize("dtype", ["<i4", "<i8", ">i4"])
def test_any_range_is_read_as_it_was_stored(file, dtype, options):
    dataset = file.create_dataset("x", data=VALUES.astype(dtype), **options)
    file.flush()
    for first, end in ((0, 0), (7, 7), (5, CHUNK), (CHUNK, CHUNK + 1), (CHUNK - 1, 4 * CHUNK)):
        assert read_range(dataset, first, end).tolist() == VALUES[first:end].tolist()


def test_a_missing_or_damaged_chunk_is_an_error(file):
    dataset = file.create_dataset("x", VALUES.shape, "<i8", **CHUNKED)
    dataset.id.write_direct_chunk((0,), packed(VALUES, 8))
    dataset.id.write_direct_chunk((CHUNK,), packed(VALUES, 8)[:-9])
    assert dataset[:CHUNK].tolist() == VALUES[:CHUNK].tolist()
    for first in (CHUNK, 2 * CHUNK):
        with pytest.raises(OSError, match="missing or damaged"):
            read_range(dataset, first, first + 1)
