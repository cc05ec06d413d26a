"""Genotypes as an indexed VCF."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pysam

from ambiscope.base.arrays import I8, Array, Bool
from ambiscope.core.inputs.bgzf import END_MARKER
from ambiscope.core.simulation.bases import LETTERS
from ambiscope.core.simulation.bgzf_writer import pack
from ambiscope.core.simulation.donors import Donors
from ambiscope.core.simulation.genome import Genome

# By ploidy and copies of ALT; the last is for UNKNOWN.
_GENOTYPES = np.array([[b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."], [b"\t0", b"\t1", b"\t1", b"\t."]])
_FREQUENCIES = np.array([b"\t.\tPASS\tAF=%.3f" % (k / 1000) for k in range(1001)])
_FIELDS_AT_ONCE = 2_000_000


def write_vcf(
    path: Path,
    genome: Genome,
    donors: Donors,
    samples: Sequence[str],
    male: Bool,
    copies: Callable[[slice], I8],
) -> None:
    """The donors' SNPs for these samples. `copies` gives [SNP, sample] for a run of SNPs."""
    contigs = np.array(genome.contigs, np.bytes_)
    sex_linked = np.isin(genome.contigs, ("chrX", "chrY"))
    step = _FIELDS_AT_ONCE // (len(samples) + 10)
    with path.open("wb") as file:
        file.write(pack(_header(genome, samples).encode()))
        for first in range(0, len(donors.position), step):
            rows = slice(first, first + step)
            contig, position = genome.locate(donors.position[rows])
            columns: list[Array | bytes] = [contigs[contig], b"\t"]
            columns += [(position + 1).astype("S10"), b"\t.\t"]
            columns += [LETTERS[donors.ref[rows]], b"\t", LETTERS[donors.alt[rows]]]
            columns += [_FREQUENCIES[np.rint(donors.frequency[rows] * 1000).astype(int)]]
            if samples:
                haploid = sex_linked[contig, None] & male
                columns += [b"\tGT", _GENOTYPES[haploid.view(np.int8), copies(rows)]]
            file.write(pack(join_columns(len(contig), [*columns, b"\n"])))
        file.write(END_MARKER)
    pysam.tabix_index(str(path), preset="vcf")


def _header(genome: Genome, samples: Sequence[str]) -> str:
    contigs = zip(genome.contigs, np.diff(genome.starts), strict=True)
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    lines = [
        "##fileformat=VCFv4.2",
        "##source=ambiscope simulate",
        *(f"##contig=<ID={name},length={length}>" for name, length in contigs),
        '##INFO=<ID=AF,Number=A,Type=Float,Description="ALT frequency in the population">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join([*columns, "FORMAT", *samples] if samples else columns),
    ]
    return "\n".join(lines) + "\n"


def join_columns(n: int, columns: Sequence[Array | bytes]) -> bytes:
    """Columns of text side by side, without the zeros that pad them to one width."""
    blocks = [np.full(n, c) if isinstance(c, bytes) else c for c in columns]
    padded = np.hstack([block.view(np.uint8).reshape(n, -1) for block in blocks])
    return padded.tobytes().replace(b"\0", b"")
