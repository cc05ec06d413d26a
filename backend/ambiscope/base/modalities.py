"""What sets the modalities apart, in one table."""

from dataclasses import dataclass

from ambiscope.base.counts import Modality


@dataclass(frozen=True)
class Traits:
    label: str
    features: str  # what its features are called, also in column names
    # Most molecules lie outside features, and have an ambient fraction of their own.
    mostly_outside: bool
    can_be_off: bool  # a gene can be silent in a cell type; a closed peak keeps a background
    feature_type: str  # as 10x's matrices name its features
    colour: str
    has_umis: bool  # without them, a molecule is a fragment, known by its ends
    layers: int  # of its feature counts from reads: three where splicing is told apart
    # The fields of `Inputs` that hold its files.
    bam_role: str
    cellsnp_role: str
    features_role: str
    exclusions_role: str | None = None


TRAITS: dict[Modality, Traits] = {
    "rna": Traits(
        label="RNA",
        features="genes",
        mostly_outside=False,
        can_be_off=True,
        feature_type="Gene Expression",
        colour="#0072b2",
        has_umis=True,
        layers=3,
        bam_role="rna_bam",
        cellsnp_role="cellsnp",
        features_role="gtf",
    ),
    "atac": Traits(
        label="ATAC",
        features="peaks",
        mostly_outside=True,
        can_be_off=False,
        feature_type="Peaks",
        colour="#00875f",
        has_umis=False,
        layers=1,
        bam_role="atac_bam",
        cellsnp_role="atac_cellsnp",
        features_role="peaks",
        exclusions_role="exclude",
    ),
}

# A modality's alleles come from its reads or from cellsnp-lite, never from both.
_ALLELE_PAIRS = tuple((traits.bam_role, traits.cellsnp_role) for traits in TRAITS.values())
ALLELE_ROLES = tuple(role for roles in zip(*_ALLELE_PAIRS, strict=True) for role in roles)
# Of each pair a run takes one. Where a folder has both, it takes the first.
RIVAL_ROLES = (*_ALLELE_PAIRS, ("atac_bam", "fragments"), ("atac_cellsnp", "fragments"))
SURFACE_ROLES = ("hashtags", "antibodies")
COUNTED_ROLES = (*ALLELE_ROLES, "fragments", "matrix", *SURFACE_ROLES)  # a run needs one, or counts
