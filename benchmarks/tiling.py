"""A pool of one chromosome, repeated into a whole genome: a sixth of the work of simulating it.

On each chromosome a droplet gets the reads of another that is like it, so no droplet shows the
same molecules twice.
"""

import gzip
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from isal import isal_zlib

from ambiscope.base.arrays import I64, U8, Bytes
from ambiscope.core.inputs.alignments.inspection import open_alignments
from ambiscope.core.inputs.bam_bytes import PADDING, load_i32
from ambiscope.core.inputs.bgzf import END_MARKER
from ambiscope.core.jit import kernel
from ambiscope.core.simulation import read_truth
from ambiscope.core.simulation.bam_file import header_of, pack_records
from ambiscope.core.simulation.bgzf_writer import pack
from ambiscope.core.simulation.files import BAMS, GTF, PEAKS, VCF
from ambiscope.core.threads import map_threads
from benchmarks.reshape import full_gtf

CHROMOSOMES = 22
_CONTIGS = [f"chr{number + 1}" for number in range(CHROMOSOMES)]
_CONTIG, _MATE_CONTIG = 4, 24  # places in a record
_BARCODE_TAG = int.from_bytes(b"\0CBZ", "little")  # it follows another text
_gzip = partial(isal_zlib.compress, level=2, wbits=31)  # thrice as fast, and a tenth larger


def tile(pool: Path, n_barcodes: int, threads: int, out: Path) -> None:
    with (pool / GTF).open() as lines:
        gtf = "".join(full_gtf(line for line in lines if line.startswith("chr1\t")))
    with (out / GTF).open("w") as file:
        for contig, text in zip(_CONTIGS, _on_each(gtf), strict=True):
            file.write(text.replace('"SIMG', f'"{contig}G').replace('"GENE', f'"{contig}GENE'))
    (out / PEAKS).write_text("".join(_on_each((pool / PEAKS).read_text())))
    with gzip.open(pool / VCF, "rt") as file:
        vcf = list(file)
    header = "".join(line for line in vcf if line[0] == "#" and not line.startswith("##contig"))
    records = _on_each("".join(line for line in vcf if line.startswith("chr1\t")))
    (out / VCF).write_bytes(
        b"".join(pack(text.encode()) for text in (header, *records)) + END_MARKER
    )
    barcodes, alike = _alike(pool, n_barcodes)
    for name in BAMS.values():
        _tile_reads(pool / name, barcodes, alike, threads, out / name)


def _on_each(text: str) -> Iterable[str]:
    return (text.replace("chr1\t", f"{contig}\t") for contig in _CONTIGS)


def _alike(pool: Path, n_barcodes: int) -> tuple[Bytes, I64]:
    """The barcodes in order, and for each the next one of its donors and cell types, in a ring.

    Most empty droplets have no read on one chromosome, so their ring is filled up with new ones.
    """
    truth, rng = read_truth(pool), np.random.default_rng(0)
    bases, _, suffix = truth["barcode"].iloc[0].partition("-")
    drawn = rng.choice(list("ACGT"), (max(n_barcodes - len(truth), 0), len(bases)))
    new = pd.DataFrame({"barcode": drawn.view(f"U{len(bases)}").ravel() + f"-{suffix}"})
    truth = pd.concat([truth, new]).drop_duplicates("barcode")
    truth = truth.sort_values("barcode", ignore_index=True)
    by_rho = truth.assign(rho=truth["rho_rna_drawn"].where(truth["donor"].notna()))
    groups = by_rho.sort_values("rho").groupby(["donor", "donor2", "cell_type"], dropna=False)
    alike = np.arange(len(truth))
    for _, group in groups:
        alike[group.index] = np.roll(group.index, 1)
    return truth["barcode"].to_numpy("S"), alike


def _tile_reads(source: Path, barcodes: Bytes, alike: I64, threads: int, out: Path) -> None:
    bam, letters = open_alignments(source, None), barcodes.view("u1").reshape(len(barcodes), -1)
    parts = [out.with_suffix(f".{contig}") for contig in _CONTIGS]
    for data in _chunks(source):
        starts, tags = _find_records(data)
        tags = tags[tags > 0]
        seen = data[tags[:, None] + np.arange(barcodes.itemsize)].view(barcodes.dtype).ravel()
        droplets = [np.searchsorted(barcodes, seen)]
        while len(droplets) < CHROMOSOMES:
            droplets.append(alike[droplets[-1]])

        def write(contig: int) -> None:
            moved = _moved(data, starts, contig, tags, letters[droplets[contig]])  # noqa: B023
            with parts[contig].open("ab") as file:
                file.writelines(pack_records(moved, starts[1:], _gzip))  # noqa: B023

        map_threads(write, range(CHROMOSOMES if len(starts) > 1 else 0), threads)
    with out.open("wb") as file:
        file.write(header_of([(contig, bam.header.lengths[0]) for contig in _CONTIGS]))
        for part in parts:
            with part.open("rb") as blocks:
                shutil.copyfileobj(blocks, file, 1 << 22)
            part.unlink()
        file.write(END_MARKER)


def _chunks(path: Path) -> Iterator[U8]:
    """Of whole records, since the simulator starts each block with one."""
    bam, buffer = open_alignments(path, None), np.empty(1 << 24, np.uint8)
    for source in bam.sources([bam.whole]):
        while size := source(buffer[:-PADDING]):
            yield buffer[:size]


@kernel
def _find_records(data: U8) -> tuple[I64, I64]:
    """The starts of those on the first contig and their end, and where their barcodes are or 0."""
    starts, tags = [0], [0]
    while starts[-1] < len(data) and load_i32(data, starts[-1] + _CONTIG) == 0:
        end = starts[-1] + 4 + load_i32(data, starts[-1])
        at = end - 4
        while at > starts[-1] + 36 and load_i32(data, at) != _BARCODE_TAG:
            at -= 1
        tags.append((at + 4) * (at > starts[-1] + 36))
        starts.append(end)
    return np.array(starts), np.array(tags)


@kernel
def _moved(data: U8, starts: I64, contig: int, tags: I64, barcodes: U8) -> U8:
    moved = data.copy()
    for start in starts[:-1]:
        moved[start + _CONTIG] = contig
        if moved[start + _MATE_CONTIG] == 0:
            moved[start + _MATE_CONTIG] = contig
    for record, at in enumerate(tags):
        for letter in range(barcodes.shape[1]):
            moved[at + letter] = barcodes[record, letter]
    return moved
