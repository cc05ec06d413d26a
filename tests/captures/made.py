"""Small captures with known truth, from a generator that shares nothing with the simulator."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

import ambiscope
from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts, Molecules
from ambiscope.base.counts_file import rename_barcodes, save_counts
from tests.qc.genotypes import family, sites_of, write_vcf

SITES, GENES = 1500, 300
PEOPLE = family(5, SITES, strangers=3)


@dataclass(frozen=True)
class Made:
    truth: pd.DataFrame  # barcode, person (None if empty) and rho
    molecules: pd.DataFrame  # droplet, gene, site and allele

    def named(self, pattern):
        """Its barcodes in a pattern such as `{}-1`, or one for each droplet."""
        patterns = [pattern] * len(self.truth) if isinstance(pattern, str) else pattern
        names = [each.format(bare) for each, bare in zip(patterns, self.truth.barcode, strict=True)]
        return replace(self, truth=self.truth.assign(barcode=names))

    def __add__(self, other):
        moved = other.molecules.assign(droplet=other.molecules.droplet + len(self.truth))
        truth = pd.concat([self.truth, other.truth], ignore_index=True)
        return Made(truth, pd.concat([self.molecules, moved]))

    @property
    def matrix(self):
        entries = self.molecules.droplet, self.molecules.gene
        ones = np.ones(len(self.molecules), np.int32)
        return sparse.csr_matrix((ones, entries), (len(self.truth), GENES))

    def counts(self, modalities=("rna",), alleles=True):
        """A second modality has every other molecule."""
        found = {}
        for at, m in enumerate(modalities):
            own = replace(self, molecules=self.molecules[at :: len(modalities)])
            droplet, gene, site, allele = own.molecules.to_numpy(np.int32)[
                : None if alleles else 0
            ].T
            start = np.searchsorted(droplet, np.arange(len(self.truth) + 1))
            allele, matrix = allele.astype(np.uint8), own.matrix
            calls = np.arange(len(site) + 1), site.copy(), allele, 0 * allele + 30
            names = tuple(f"{m}{gene}" for gene in range(GENES))
            rows = matrix.indptr.astype(np.int64), matrix.indices, matrix.data[:, None]
            found[m] = ModalityCounts(
                Molecules(start, gene.copy(), 0 * allele, *calls),
                FeatureCounts(names, names, *rows),
                matrix @ np.ones(GENES, np.int32),
                None,
                "reads" if alleles else "matrix",
            )
        barcodes = np.array(self.truth.barcode, "S")
        return rename_barcodes(Counts(barcodes, sites_of(SITES * alleles), found), barcodes)

    def saved(self, folder, **kinds):
        save_counts(self.counts(**kinds), folder)
        return folder


def capture(cells, seed, rho=0.15, empties=400, tissue=0):
    """`cells` has each person's. Tissues differ in their genes, and so in their soup."""
    rng, genes = np.random.default_rng(seed), np.arange(GENES)
    base = np.random.default_rng(tissue).lognormal(0, 1, GENES)
    types = np.array([base * np.where(genes % 6 < 3, 6 * (genes % 6 == t), 1) for t in range(3)])
    types /= types.sum(axis=1, keepdims=True)
    copies, shares = np.array([PEOPLE[name] for name in cells]), np.array([*cells.values()]) + 1e-9
    own = np.r_[np.repeat(np.arange(len(cells)), [*cells.values()]), np.full(empties, -1)]
    depth = np.where(own < 0, 1 + rng.poisson(20, len(own)), rng.lognormal(6.6, 0.3, len(own)))
    droplet = np.repeat(np.arange(len(own)), depth.astype(int))
    level = np.where(own < 0, 1, rng.beta(20 * rho, 20 * (1 - rho), len(own)))
    ambient = rng.random(len(droplet)) < level[droplet]
    source = np.where(
        ambient, rng.choice(len(cells), len(droplet), p=shares / shares.sum()), own[droplet]
    )
    kind = np.where(ambient, rng.integers(3, size=len(droplet)), droplet % 3)
    gene = np.searchsorted(types.cumsum(), kind + 0.999999 * rng.random(len(kind))) % GENES
    site = rng.integers(SITES, size=len(gene))
    allele = (rng.random(len(site)) < copies[source, site] / 2) ^ (rng.random(len(site)) < 0.002)
    truth = {
        "barcode": ["".join(rng.choice([*"ACGT"], 16)) for _ in own],
        "person": np.array([*cells, None], object)[own],
        "rho": np.bincount(droplet, ambient) / np.bincount(droplet),
    }
    molecules = pd.DataFrame({"droplet": droplet, "gene": gene, "site": site, "allele": allele})
    return Made(pd.DataFrame(truth), molecules)


CAPTURES = {
    "1": capture({"ann": 60, "di": 40, "s0": 40}, 1, rho=0.08).named("{}-1"),
    "2": capture({"s1": 40, "s0": 30, "<b>x": 30}, 2, rho=0.3, tissue=1).named("{}-2"),
    "3": capture({"ann": 2, "di": 1}, 3).named("{}-3"),
    "4": capture({"ann": 0}, 4).named("{}-4"),
}
MERGED = sum(list(CAPTURES.values())[1:], CAPTURES["1"])
GENOTYPED = {name: PEOPLE[name] for name in ("ann", "di", "<b>x")}


def run_on(made, folder, people=GENOTYPED, kinds=None, **settings):
    vcf = write_vcf(folder / "donors.vcf.gz", people) if people else None
    counts = made.saved(folder / "in", **kinds or {})
    return ambiscope.run(counts=counts, vcf=vcf, out=folder / "out", threads=1, **settings)
