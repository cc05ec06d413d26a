"""A simulated pool's files in other forms. Each function writes those that change into `out`."""

import gzip
import subprocess
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from pathlib import Path

import numpy as np
import pysam

from ambiscope.base.settings import Inputs
from ambiscope.core.inputs.bgzf import END_MARKER, BgzfReader
from ambiscope.core.simulation import simulated_inputs
from ambiscope.core.simulation.bases import LETTERS, reference_bases
from ambiscope.core.simulation.bgzf_writer import pack
from ambiscope.core.simulation.files import BAMS, GTF, VCF

_FASTA = "genome.fa"
# With 60,000 genes, these give GENCODE's 3.4 million lines and the usual pool's 200,000 SNPs.
_TRANSCRIPTS, _EVERY_NTH_SNP = 8, 7
_GENCODE_ATTRIBUTES = (
    ' transcript_type "protein_coding"; transcript_name "GENE-201"; level 2;'
    ' transcript_support_level "1"; hgnc_id "HGNC:10000"; havana_gene "OTTHUMG00000000001.1";'
    ' havana_transcript "OTTHUMT00000000001.1";'
)


def inputs_in(out: Path, pool: Path) -> Inputs:
    """The pool's inputs, with those in `out` in their place."""
    changed = simulated_inputs(out).model_dump(exclude_defaults=True)
    others = {f"{m}_bam": f"{m}.cram" for m in BAMS} | {"reference": _FASTA, "gtf": GTF}
    changed |= {role: out / name for role, name in others.items() if (out / name).exists()}
    return Inputs(**simulated_inputs(pool).model_dump() | changed)


def without_index(pool: Path, out: Path) -> None:
    for name in BAMS.values():
        (out / name).hardlink_to(pool / name)


def across_blocks(pool: Path, out: Path) -> None:
    buffer = np.empty(1 << 24, np.uint8)
    for name in BAMS.values():
        with (pool / name).open("rb") as source, (out / name).open("wb") as target:
            reader = BgzfReader(source)
            while size := reader.readinto(buffer):
                target.write(pack(buffer[:size].tobytes()))
            target.write(END_MARKER)


def as_cram(pool: Path, out: Path) -> None:
    with pysam.AlignmentFile(str(pool / BAMS["rna"])) as bam, (out / _FASTA).open("wb") as fasta:
        start = 0
        for name, length in zip(bam.references, bam.lengths, strict=True):
            bases = LETTERS[reference_bases(np.arange(start, start + length))]
            fasta.write(b">%s\n%s\n" % (name.encode(), bases.tobytes()))
            start += length
    for modality, name in BAMS.items():
        options = ["-C", "--write-index", "-T", out / _FASTA, "-o", out / f"{modality}.cram"]
        subprocess.run(["samtools", "view", *map(str, options), pool / name], check=True)


def full_gtf(lines: Iterable[str]) -> Iterator[str]:
    """With GENCODE's attributes, and as many transcripts."""
    for is_gene, group in groupby(lines, lambda line: "\tgene\t" in line):
        text = "".join(group)
        if is_gene:
            yield text
            continue
        text = text.replace("\n", _GENCODE_ATTRIBUTES + "\n")
        yield from (text.replace("-201", f"-{201 + n}") for n in range(_TRANSCRIPTS))


def with_full_gtf(pool: Path, out: Path) -> None:
    with (pool / GTF).open() as source, (out / GTF).open("w") as target:
        target.writelines(full_gtf(source))
    number = count()
    with gzip.open(pool / VCF) as vcf:
        kept = [line for line in vcf if line[:1] == b"#" or next(number) % _EVERY_NTH_SNP == 0]
    (out / VCF).write_bytes(pack(b"".join(kept)) + END_MARKER)
