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


def test_cell_rangers_chunks_are_read_and_a_number_past_32_bits_is_not_cut(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        layout = CHUNKED | {"chunks": (80_000,), "compression": 4}
        dataset = file.create_dataset("indices", data=VALUES, dtype="<i8", **layout)
        assert read_range(dataset, 3, len(VALUES)).tolist() == VALUES[3:].tolist()
        dataset[5] = 2**32 + 1
        with pytest.raises(OSError, match="out of range"):
            read_range(dataset, 0, 10)
