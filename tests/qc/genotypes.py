"""People with known kinship, VCFs of them, and the alleles of their cells."""

import gzip

import numpy as np

from ambiscope.base.counts import Counts, Genotypes, ModalityCounts, Molecules, Sites
from ambiscope.base.counts_file import save_counts
from ambiscope.base.run_folder import LEARNED_GENOTYPES
from ambiscope.core.identity.fingerprints import Fingerprints, take_fingerprints

SITES = 1500


def family(seed=0, sites=SITES, strangers=0, rarest=0.05):
    """Copies of ALT for two siblings, their mother and some strangers."""
    rng = np.random.default_rng(seed)
    frequency = np.exp(rng.uniform(np.log(rarest), np.log(0.95), sites))
    haplotypes = rng.random((4 + strangers, 2, sites)) < frequency

    def child():
        strands = rng.integers(2, size=(2, 50)).repeat(sites // 50, axis=1)
        return sum(haplotypes[p, strands[p], np.arange(sites)] * 1 for p in (0, 1))

    names = ["<b>x", "di", *(f"s{n}" for n in range(strangers))]
    people = {"ann": child(), "sister": child(), "mother": haplotypes[0].sum(0)}
    return people | dict(zip(names, haplotypes[2:].sum(1), strict=True))


def sites_of(n):
    """As `write_vcf` has them."""
    position, ref = 10_000 * np.arange(1, n + 1, dtype=np.int32) - 1, np.full(n, ord("A"), "u1")
    return Sites(("chr1",), 0 * position, position, ref, ref + 2)


def write_vcf(path, people, contig="chr1"):
    calls = np.array(["0/0", "0/1", "1/1", "./."])[np.array(list(people.values())).T]
    lines = [
        "##fileformat=VCFv4.2",
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *people]),
        *(
            "\t".join([f"{contig}\t{10_000 * (site + 1)}\t.\tA\tC\t.\t.\t.\tGT", *row])
            for site, row in enumerate(calls)
        ),
    ]
    path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode()))
    return path


def allele_counts(people, droplets, shares, seed=0, calls=200):
    """Each droplet's `calls` molecules: from its donor, or at its `rho_rna` from the soup."""
    rng, copies, n = (
        np.random.default_rng(seed),
        np.array([*people.values()]),
        len(droplets["call"]),
    )
    own = np.array([[*people].index(d) if d in people else 0 for d in droplets["donor"]])
    ambient = rng.random((n, calls)) < np.nan_to_num(np.array(droplets["rho_rna"]))[:, None]
    source = np.where(ambient, rng.choice(len(people), (n, calls), p=shares), own[:, None])
    expression = np.random.default_rng(0).lognormal(0, 1.2, copies.shape[1])
    site = rng.choice(len(expression), (n, calls), p=expression / expression.sum())
    allele = (rng.random(site.shape) < copies[source, site] / 2) ^ (rng.random(site.shape) < 0.002)
    allele, site = allele.ravel().astype(np.uint8), site.ravel().astype(np.int32)
    starts = np.arange(n * calls + 1)
    molecules = Molecules(starts[::calls], 0 * site, 0 * allele, starts, site, allele, allele + 30)
    barcodes, rna = np.array(droplets["barcode"], "S"), ModalityCounts(molecules, None, None, None)
    return Counts(barcodes, sites_of(copies.shape[1]), {"rna": rna})


def write_learned(run, people, seed=0):
    """Give a made-up run the alleles of these donors, and their learned genotypes."""
    others = dict.fromkeys(run.donors["donor"], family()["di"])
    save_counts(allele_counts(others | people, run.droplets, None, seed), run.folder)
    write_vcf(run.folder / LEARNED_GENOTYPES, people)


def miscalled(people, wrong=0.0, lost=0.0, seed=0):
    """With a share of the genotypes off by one copy, and a share of the variants read as 0/0."""
    rng, copies = np.random.default_rng(seed), np.array([*people.values()])
    off = np.where(copies == 1, 2 * rng.integers(2, size=copies.shape), 1)
    copies = np.where(rng.random(copies.shape) < wrong, off, copies)
    return dict(zip(people, copies * (rng.random(copies.shape) >= lost), strict=True))


def of_vcf(people):
    """Fingerprints of genotypes, of which -1 is unknown."""
    probability = (255 * np.eye(4, 3, dtype=np.uint8))[np.array([*people.values()]).T]
    return Fingerprints.of_vcf(sites_of(len(probability)), Genotypes(tuple(people), probability))


def of_cells(people, cells, seed=0):
    """Fingerprints of so many cells of each, with a quarter of soup that is only roughly known."""
    rng, donor = np.random.default_rng(seed), np.repeat(np.array([*people], object), cells)
    droplets = {
        "barcode": np.array([f"{row:06}" for row in range(len(donor))], object),
        "call": np.full(len(donor), "singlet", object),
        "donor": donor,
        "rho_rna": rng.beta(5, 15, len(donor)),
    }
    shares = np.full(len(people), 1 / len(people))
    counts = allele_counts(people, droplets, shares, seed)
    droplets["rho_rna"] = rng.normal(droplets["rho_rna"], 0.05).clip(0, 1)
    return take_fingerprints(counts, droplets, {"": {"donor": [*people], "soup_share": shares}})
