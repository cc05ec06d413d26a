"""A cellsnp-lite folder as counts. Importing this loads scipy."""

from pathlib import Path

import numpy as np
import scipy.sparse

from ambiscope.base import limits
from ambiscope.base.arrays import starts_of
from ambiscope.base.counts import (
    ALT,
    OTHER,
    REF,
    UNNAMED,
    Counts,
    Modality,
    ModalityCounts,
    Molecules,
)
from ambiscope.base.counts_file import select_sites
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.folders import cellsnp_files
from ambiscope.core.inputs.cellsnp import QUALITY
from ambiscope.core.inputs.matrices.mtx import read_barcode_lines, read_mtx
from ambiscope.core.inputs.matrices.stored import SparseRows, sorted_order, whole_counts
from ambiscope.core.inputs.vcf.sites import read_snps, usable_sites

_ALLELES = 3


def _not_cellsnp(folder: Path, cause: str) -> InputError:
    return InputError(
        "not_cellsnp",
        folder,
        cause,
        "Give the folder that cellsnp-lite wrote, with cellSNP.base.vcf, cellSNP.samples.tsv, "
        "cellSNP.tag.AD.mtx and cellSNP.tag.DP.mtx.",
    )


def read_cellsnp(
    folder: Path, modality: Modality, threads: int = 1
) -> tuple[Counts, dict[str, int]]:
    """Each count as a molecule with one call, and the funnel of the folder's sites."""
    if not folder.is_dir():
        raise _not_cellsnp(folder, "There is no such folder.")
    names = cellsnp_files(entry.name for entry in folder.iterdir())
    if missing := [part for part in ("base", "samples", "AD", "DP") if part not in names]:
        raise _not_cellsnp(folder, f"It has no {missing[0]} file.")
    sites, records, funnel = usable_sites(read_snps([folder / names["base"]], threads), None)
    barcodes = read_barcode_lines(folder / names["samples"])
    order = sorted_order(barcodes, folder / names["samples"])

    def tag(name: str) -> SparseRows:
        rows = read_mtx(folder / names[name], (funnel["records"], len(barcodes)))
        rows.data = whole_counts(rows.data, folder / names[name])
        return (rows if order is None else rows[order])[:, records]

    alt = tag("AD")
    by_allele = {REF: tag("DP") - alt, ALT: alt}
    if (by_allele[REF].data < 0).any():
        raise _not_cellsnp(folder, "Some of its AD counts are larger than their DP.")
    by_allele[OTHER] = (
        tag("OTH") if "OTH" in names else scipy.sparse.csr_array(alt.shape, dtype=np.int32)
    )
    n = sum(int(rows.data.sum(dtype=np.int64)) for rows in by_allele.values())
    limits.within(n, limits.CELLSNP_MOLECULES, "molecules", folder, "Count UMIs, not reads.")

    rows = scipy.sparse.hstack([by_allele[allele] for allele in range(_ALLELES)], format="csr")
    allele, site = np.divmod(rows.indices, len(sites))
    molecules = Molecules(
        start=starts_of(rows.data)[rows.indptr],
        feature=np.full(n, UNNAMED, np.int32),
        layer=np.zeros(n, np.uint8),
        call_start=np.arange(n + 1),
        site=np.repeat(site.astype(np.int32), rows.data),
        allele=np.repeat(allele.astype(np.uint8), rows.data),
        quality=np.full(n, QUALITY, np.uint8),
    )
    modality_counts = ModalityCounts(molecules, None, None, None, "cellsnp")
    counts = Counts(
        barcodes if order is None else barcodes[order], sites, {modality: modality_counts}
    )
    return select_sites(counts, np.bincount(molecules.site, minlength=len(sites)) > 0), funnel
