"""Damaged inputs for every parser in the inputs package: each is read or refused, nothing else.

NUMBA_BOUNDSCHECK=1 python -m tests.inputs.fuzz ROUNDS [FIRST_SEED]
"""

import gzip
import random
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numba
import numpy as np

from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import read_barcode_table
from ambiscope.base.user_files.donors import read_donor_list
from ambiscope.base.user_files.roles import role_of
from ambiscope.base.user_files.sample_sheet import read_sample_sheet
from ambiscope.core.inputs.cellsnp.reader import read_cellsnp
from ambiscope.core.inputs.cellsnp.writer import write_cellsnp
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.core.inputs.vcf import read_genotypes, read_sites
from ambiscope.core.loading.stand_ins import readable_start
from tests.counting.files import bgzf, sam_header, sam_line, write_bam
from tests.inputs.pool import DONORS, GENE_ROWS, Record, random_barcodes, vcf_text, write_mtx

TOKENS = [
    *(bytes([byte]) for byte in b'\t\t\n\r\0:;,./|=-+eE#<>*" 019\xff\xef'),
    *(b"END=", b"R2=", b"<*>", b"9" * 25, b"1e999", b"-1", b"2147483647", b"nan", b"\n#CHROM\t"),
    *(b"GT:", b"PL", b"GP", b"DS", b":" * 300, b"\t" * 9),
]
RECORDS = [
    Record("chr1", 5, "A", "C", ("0/1", "1|1", ".", "0"), info="AF=1;R2=0.9"),
    Record(
        "chr1", 9, "G", "T,<NON_REF>", ("0/1:9,0,9,9,9,9", "1:9,0,9", "./.", "0/0:0,0,0"), "GT:PL"
    ),
    Record("chr1", 10, "G", "<*>", ("0/0",) * 4, info="END=99"),
    Record("chr1", 50, "T", "C", (".1,.8,1e-1:1", ".:0.5", "1,0:0", "9,0,9"), "GP:DS"),
    Record("2", 50, "T", "C", ("-1,0,-2",) * 4, "GL"),
    Record("2", 50, "C", "T", ("0/1",) * 4),
]
BARCODES = random_barcodes(random.Random(0), 6)


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        length = rng.choice([0, 1, 1, 3, 20])
        data[at : at + length] = rng.choice([b"", rng.choice(TOKENS), rng.randbytes(length)])
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data)


class Fuzzer:
    def __init__(self, folder):
        self.folder = folder
        self.vcf = vcf_text(RECORDS, contigs={"chr1": 99}).encode()
        counts = np.arange(6 * 12).reshape(6, 12) % 5
        self.mtx = write_mtx(folder / "mtx", counts, BARCODES, GENE_ROWS)
        self.cellsnp = folder / "cellsnp"
        self.cellsnp.mkdir()
        sites = [Record("1", 5 + n, "A", "C", ()) for n in range(12)]
        (self.cellsnp / "cellSNP.base.vcf").write_text(vcf_text(sites, (), {}))
        for name, source in (
            ("samples.tsv", "barcodes.tsv"),
            *((f"tag.{t}.mtx", "matrix.mtx") for t in ("AD", "DP")),
        ):
            (self.cellsnp / f"cellSNP.{name}").write_bytes((self.mtx / source).read_bytes())
        bam = write_bam(folder / "a.bam", [sam_line(n, "CB:Z:A", "UB:Z:C") for n in range(3)])
        self.heads = [
            gzip.decompress(bam.read_bytes()),
            (sam_header() + sam_line(1) + "\n").encode(),
        ]
        self.targets = [self.genotypes] * 4 + [self.tables, self.roles, self.matrix, self.alleles]

    def genotypes(self, rng):
        data = mutated(self.vcf, rng)
        data = rng.choice([data] * 6 + [bgzf(data, 99), mutated(bgzf(self.vcf, 99), rng)])
        (path := self.folder / "a.vcf").write_bytes(data)
        sites, funnel = read_sites([path])
        assert list(funnel.values()) == sorted(funnel.values(), reverse=True)
        assert (sites.position >= 0).all() and set(sites.ref) | set(sites.alt) <= set(b"ACGT")
        totals = read_genotypes([path], sites, DONORS, 0.3)[0].probability.sum(axis=2, dtype=int)
        assert ((totals == 0) | (abs(totals - 255) <= 2)).all()

    def tables(self, rng):
        rows = "".join(f'"s_{barcode}",T,ann\r\n' for barcode in BARCODES)
        data = mutated(f"barcode,type,donor\r\n{rows}".encode(), rng)
        sheet = mutated(b'name,bam,donors,min_r2\na,a.bam;b.bam,"x,y",0.5\nb,c.bam,,\n', rng)
        rng.choice(
            [
                lambda: read_barcode_table(
                    data, rng.choice([BARCODES, ["1", "2"], []])
                ).cell_types(),
                lambda: read_donor_list(data, DONORS),
                lambda: read_sample_sheet(sheet),
            ]
        )()

    def roles(self, rng):
        data = mutated(
            rng.choice([*self.heads, self.vcf, b"chr1\t1\t2\n", b"BCF\2\2" + bytes(40)]), rng
        )
        head = rng.choice([data, mutated(bgzf(data), rng)])
        role_of("a", head)
        (path := self.folder / "head").write_bytes(head + bytes(999))
        with tempfile.TemporaryDirectory() as scratch:
            readable_start(path, Path(scratch))

    def _with_damage(self, folder, rng, read):
        path = rng.choice(sorted(folder.iterdir()))
        whole = path.read_bytes()
        path.write_bytes(mutated(whole, rng))
        try:
            return read(folder)
        finally:
            path.write_bytes(whole)

    def matrix(self, rng):
        for library in self._with_damage(self.mtx, rng, read_matrix).counts.modalities.values():
            assert (library.features.feature < len(library.features.ids)).all()
            assert (library.features.counts > 0).all()

    def alleles(self, rng):
        counts, _ = self._with_damage(self.cellsnp, rng, lambda folder: read_cellsnp(folder, "rna"))
        write_cellsnp(counts, "rna", self.folder / "written")


def main(rounds, first_seed=0):
    assert numba.config.BOUNDSCHECK, "set NUMBA_BOUNDSCHECK=1"
    warnings.simplefilter("error", RuntimeWarning)
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        fuzzer = Fuzzer(Path(folder))
        for seed in range(first_seed, first_seed + rounds):
            rng = random.Random(seed)
            try:
                rng.choice(fuzzer.targets)(rng)
                outcomes["read"] += 1
            except InputError as error:
                outcomes[error.code] += 1
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
    print(*(f"{name} {count}" for name, count in outcomes.most_common()), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
