"""Counts and calls that wait on disk give what they give in memory."""

import gc
import mmap
import resource
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from ambiscope.base import spill
from ambiscope.base.counts_file import load_counts, save_counts, select_sites
from ambiscope.base.progress import silent
from ambiscope.base.settings import CountSettings, Inputs, Settings
from ambiscope.core import pipeline
from ambiscope.core.counting import count_part, merge_parts, plan_parts
from ambiscope.core.counting.alignments import ModalityAlignments
from ambiscope.core.counting.count import count_modality
from ambiscope.core.counting.work import Buffers, Work
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.core.simulation import PRESETS, simulate
from ambiscope.core.simulation.files import FRAGMENTS, MATRIX
from tests.counting.files import SITES, assert_same, count, random_atac, random_rna, write_bam
from tests.counting.oracle import count_slowly, droplets_of

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")


@pytest.fixture
def eagerly(monkeypatch):
    """Call it, and even the smallest arrays are spilled, in many blocks."""

    def start(block):
        monkeypatch.setattr(spill, "SMALLEST", 1)
        monkeypatch.setattr(spill, "KEPT", 0)
        monkeypatch.setattr(spill, "BLOCK", block)
        monkeypatch.setattr(spill, "Shelf", partial(lambda shelf, _: shelf(0), spill.Shelf))

    return start


def is_spilled(array):
    return isinstance(array.base, mmap.mmap)


@pytest.mark.usefixtures("small_spans")
@pytest.mark.parametrize("hold_all", [False, True])
@pytest.mark.parametrize("modality", ["rna", "atac"])
def test_spilled_batches_give_the_slow_count(tmp_path, eagerly, modality, hold_all):
    reads, umi_tag = (random_rna(3), "UB") if modality == "rna" else (random_atac(3), None)
    bam = write_bam(tmp_path / "a.bam", reads, block=300)
    library = ModalityAlignments(modality, Inputs(**{f"{modality}_bam": bam}), CountSettings())
    eagerly(7)
    with spill.into(tmp_path):
        work = Work(library, SITES, 3, hold_all, Buffers(data=1, rows=2, names=1, batch=16))
        counts = count_modality(work, print)
    assert is_spilled(counts.modalities[modality].molecules.site)
    assert isinstance(work.shelf.put(np.zeros(1)), spill.OnDisk)
    assert droplets_of(counts) == count_slowly([bam], SITES, umi_tag=umi_tag)


def test_parts_are_merged_and_sites_chosen_on_disk(tmp_path, eagerly):
    inputs = Inputs(rna_bam=write_bam(tmp_path / "a.bam", random_rna(1), block=300))
    settings, expected = CountSettings(), count(rna_bam=inputs.rna_bam[0])
    parts = {tmp_path / f"{i}.part": p for i, p in enumerate(plan_parts(inputs, settings, 2000))}
    for path, part in parts.items():
        count_part(inputs, settings, SITES, part, path)
    keep = np.arange(len(expected.sites)) % 3 > 0
    fewer = select_sites(expected, keep)
    eagerly(5)
    with spill.into(tmp_path):
        merged = merge_parts(inputs, settings, SITES, list(parts), 2)["rna"]
        assert_same(merged, expected)
        assert_same(select_sites(merged, keep), fewer)
    assert len(parts) > 8


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spill") / "pool"
    scenario = PRESETS["demo"].but(nuclei=60, depth=800, empties=500, genes=200, peaks=200)
    return folder, simulate(scenario, 5, folder)


@pytest.mark.parametrize("source", ["reads", "matrix", "fragments"])
def test_a_spilled_run_writes_the_same_files(tmp_path, pool, eagerly, source):
    folder, reads = pool
    inputs = {
        "reads": reads,
        "matrix": Inputs(matrix=folder / MATRIX),
        "fragments": Inputs(fragments=folder / FRAGMENTS, peaks=reads.peaks),
    }[source]

    def files(name):
        out = tmp_path / name / "run"
        pipeline.run(inputs, Settings(), out, 2, silent)
        assert list(out.parent.iterdir()) == [out]
        return {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}

    in_memory = files("a")
    eagerly(1000)
    on_disk = files("b")
    assert [name for name in in_memory | on_disk if in_memory[name] != on_disk[name]] == []


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


@on_linux
def test_a_pass_over_a_spilled_array_holds_one_block_and_its_file_goes_with_it(tmp_path):
    def open_files():
        return [fd for fd in Path("/proc/self/fd").iterdir() if tmp_path in fd.resolve().parents]

    with spill.into(tmp_path):
        array = spill.spilled(np.ones(10_000_000))
    gc.collect()
    before, total, most = resident_mb(), 0, 0
    for block in spill.blocks(len(array)):
        total, most = total + array[block].sum(), max(most, resident_mb())
    assert total == len(array)
    assert most - before < 20
    assert open_files()
    del array
    assert not open_files()


@pytest.mark.parametrize("role", ["matrix", "counts"])
def test_no_room_to_spill_is_not_taken_for_a_damaged_input(tmp_path, pool, eagerly, role):
    source = pool[0] / MATRIX
    if role == "counts":
        save_counts(read_matrix(source).counts, source := tmp_path)
    eagerly(1000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with spill.into(tmp_path), pytest.raises(OSError, match="too large") as caught:
            (read_matrix if role == "matrix" else load_counts)(source)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.filename == str(tmp_path)
