"""The genome as a FASTA file, and tables of what was planted in it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pysam

from ambiscope.base.arrays import U8
from ambiscope.core.simulation.bases import LETTERS
from ambiscope.core.simulation.genome import Genome
from ambiscope.core.simulation.pool import Pool
from ambiscope.core.simulation.reference import Reference

_LINE = 60


def write_fasta(path: Path, genome: Genome, sequence: U8) -> None:
    with path.open("wb") as file:
        for name, bases in zip(
            genome.contigs, np.split(sequence, genome.starts[1:-1]), strict=True
        ):
            text = LETTERS[bases].tobytes()
            file.write(f">{name}\n".encode())
            file.writelines(text[at : at + _LINE] + b"\n" for at in range(0, len(text), _LINE))
    pysam.faidx(str(path))


def planted_tables(pool: Pool, reference: Reference) -> dict[str, pd.DataFrame]:
    return {
        "gene_pairs": _pair_table(pool.genome, reference),
        "indels": _indel_table(pool, reference),
    }


def _pair_table(genome: Genome, reference: Reference) -> pd.DataFrame:
    ids, pairs = np.array(genome.genes.ids), reference.pairs
    paralogues, overlapping = (
        pd.DataFrame(ids[genes], columns=["gene", "gene2"])
        for genes in (pairs.paralogues, pairs.overlapping)
    )
    return pd.concat(
        [
            paralogues.assign(kind="paralogues", divergence=pairs.divergence),
            overlapping.assign(kind="overlapping"),
        ]
    )


def _indel_table(pool: Pool, reference: Reference) -> pd.DataFrame:
    """Spelled as in a VCF, with each donor's copies of ALT."""

    def text(bases: U8) -> str:
        return LETTERS[bases].tobytes().decode()

    indels, sequence = reference.indels, reference.sequence
    contig, position = pool.genome.locate(indels.position)
    alleles = [
        (text(sequence[at : at + 1 - min(n, 0)]), text(np.append(sequence[at], new[: max(n, 0)])))
        for at, n, new in zip(indels.position, indels.change, indels.inserted, strict=True)
    ]
    copies = indels.carried.reshape(len(position), -1, 2).sum(axis=2)
    parts = [
        pd.DataFrame({"contig": np.array(pool.genome.contigs)[contig], "position": position + 1}),
        pd.DataFrame(alleles, columns=["ref", "alt"]),
        pd.DataFrame(copies, columns=pool.donors.names),
    ]
    return pd.concat(parts, axis=1)
