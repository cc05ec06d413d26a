"""Counts of format 1, which did not record their origin."""

from ambiscope.base.counts import UNNAMED, CountsOrigin, ModalityCounts, Sites

_CELLSNP_QUALITY = 25


def format_1_origin(modality_counts: ModalityCounts, sites: Sites) -> CountsOrigin:
    """Only a matrix has no contigs. cellsnp-lite gives single calls, all of one quality."""
    if not sites.contigs:
        return "matrix"
    molecules = modality_counts.molecules
    like_cellsnp = (
        len(molecules.site) == len(molecules.feature) > 0
        and (molecules.feature == UNNAMED).all()
        and (molecules.quality == _CELLSNP_QUALITY).all()
    )
    return "cellsnp" if like_cellsnp or modality_counts.total is None else "reads"
