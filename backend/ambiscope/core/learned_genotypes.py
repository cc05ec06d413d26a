"""The learned donors' genotypes as a VCF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, I64, Bool
from ambiscope.base.columns import CALL_POSTERIOR
from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import site_keys, take_sites
from ambiscope.core.model.report.assemble import ModelFit

_HEADER = """##fileformat=VCFv4.3
##source=ambiscope
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype, where its posterior is 0.9 or more">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="Posterior probabilities of the genotypes">
"""
_NO_GENOME = "##comment=REF is the commoner base in the reads, and may not be that of the genome\n"
_CALLS = np.array([b"\t0/0:", b"\t0/1:", b"\t1/1:", b"\t./.:"])
_PERCENTS = np.array([b"%.2f," % (percent / 100) for percent in range(101)])
_UNSEEN = b"./.:0.00,0.00,0.00"


@dataclass(frozen=True)
class Learned:
    """One fit's learned donors, at the sites where some of them is called."""

    donors: list[str]
    keys: I64  # of the sites
    posterior: F32  # [site, donor, copies]

    @classmethod
    def of(cls, fit: ModelFit, sure_snps: Bool | None, names: Mapping[str, str]) -> Self | None:
        """`names` has those whom the run calls otherwise than the fit."""
        alleles = fit.estimates.alleles
        if not alleles or not len(alleles.pool.learned):
            return None
        pool, panel = alleles.pool, alleles.data.panel
        posterior = pool.genotypes(np.arange(len(pool.leaky)), pool.learned)
        called = posterior.max(axis=1) >= CALL_POSTERIOR  # [site, copies]
        written = called.any(axis=1) & ~pool.leaky
        if sure_snps is not None:  # found in the reads, so two donors must also be seen to differ
            written &= sure_snps[panel.used] & (called.sum(axis=1) > 1)
        donors = [names.get(name, name) for name in alleles.names[pool.learned]]
        return cls(donors, site_keys(panel.sites)[panel.used][written], posterior[written])


def write_learned(
    path: Path, donors: list[str], each: Sequence[Learned], sites: Sites, were_found: bool
) -> None:
    """Where several captures have a donor, each genotype is from the one that is surest of it."""
    import pysam  # slow to import, and most runs learn nobody

    keys = np.unique(np.concatenate([learned.keys for learned in each]))
    posterior = np.zeros((len(keys), len(donors), 3), np.float32)
    for learned in each:
        rows = np.searchsorted(keys, learned.keys)
        for name, own in zip(learned.donors, learned.posterior.swapaxes(0, 1), strict=True):
            if name in donors:
                column = posterior[:, donors.index(name)]
                surer = own.max(axis=1) > column[rows].max(axis=1)
                column[rows[surer]] = own[surer]
    sites = take_sites(sites, np.searchsorted(site_keys(sites), keys))

    # Every donor's field has the same width, so a line's fields are one run of bytes.
    called = posterior.max(axis=2) >= CALL_POSTERIOR
    call = _CALLS[np.where(called, posterior.argmax(axis=2), 3)][:, :, None]
    text = np.concatenate([call, _PERCENTS[np.rint(100 * posterior).astype(np.int64)]], axis=2)
    fields = np.ascontiguousarray(text.view(np.uint8)[:, :, :-1])
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    header = _HEADER + _NO_GENOME * were_found
    header += "".join(f"##contig=<ID={name}>\n" for name in sites.contigs)
    header += "\t".join([*columns, *donors]) + "\n"
    contigs = [name.encode() for name in sites.contigs]
    records = zip(
        *(values.tolist() for values in (sites.contig, sites.position, sites.ref, sites.alt)),
        fields,
        strict=True,
    )
    lines = (
        b"%s\t%d\t.\t%c\t%c\t.\tPASS\t.\tGT:GP%s\n" % (contigs[c], p + 1, r, a, f.tobytes())
        for c, p, r, a, f in records
    )
    with pysam.BGZFile(str(path), "wb", None) as file:
        file.write(header.encode() + b"".join(lines).replace(_UNSEEN, b"./.:."))
