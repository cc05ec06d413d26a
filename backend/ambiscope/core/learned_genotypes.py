"""The learned donors' genotypes as a VCF."""

from pathlib import Path

import numpy as np
import pysam

from ambiscope.base.arrays import Bool
from ambiscope.base.columns import CALL_POSTERIOR
from ambiscope.base.counts_file import take_sites
from ambiscope.core.model.sources import AlleleSource

_HEADER = """##fileformat=VCFv4.3
##source=ambiscope
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype, where its posterior is 0.9 or more">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="Posterior probabilities of the genotypes">
"""
_NO_GENOME = "##comment=REF is the commoner base in the reads, and may not be that of the genome\n"
_CALLS = np.array([b"\t0/0:", b"\t0/1:", b"\t1/1:", b"\t./.:"])
_PERCENTS = np.array([b"%.2f," % (percent / 100) for percent in range(101)])


def write_learned(fit: AlleleSource, path: Path, sure_snps: Bool | None) -> None:
    """Write the sites at which some learned donor is called. With no such donor, no file."""
    pool, learned = fit.pool, fit.pool.learned
    if not len(learned):
        return
    posterior = pool.genotypes(np.arange(len(pool.leaky)), learned)
    called = posterior.max(axis=2) >= CALL_POSTERIOR
    written = called.any(axis=1) & ~pool.leaky
    if sure_snps is not None:  # found in the reads, so two donors must also be seen to differ
        n_genotypes = (posterior >= CALL_POSTERIOR).any(axis=1).sum(axis=1)
        written &= sure_snps[fit.data.panel.used] & (n_genotypes > 1)
    rows = np.flatnonzero(written)
    posterior, sites = (
        posterior[rows],
        take_sites(fit.data.panel.sites, np.flatnonzero(fit.data.panel.used)[rows]),
    )

    # Every donor's field has the same width, so a line's fields are one run of bytes.
    call = _CALLS[np.where(called[rows], posterior.argmax(axis=2), 3)][:, :, None]
    text = np.concatenate([call, _PERCENTS[np.rint(100 * posterior).astype(np.int64)]], axis=2)
    fields = np.ascontiguousarray(text.view(np.uint8)[:, :, :-1])
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    header = _HEADER + _NO_GENOME * (sure_snps is not None)
    header += "".join(f"##contig=<ID={name}>\n" for name in sites.contigs)
    header += "\t".join([*columns, *fit.names[learned]]) + "\n"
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
        file.write(header.encode() + b"".join(lines))
