"""What counting finds and the model reads: plain arrays over barcodes and sites."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:  # `--help` reads the constants, and should not wait for numpy
    from ambiscope.base.arrays import I32, I64, U8, Bytes

Modality = Literal["rna", "atac"]
MODALITIES: tuple[Modality, ...] = get_args(Modality)

# What gave the alleles: reads, a cellsnp-lite folder, or nothing, as from a matrix or fragments.
# "pileup" is reads too, at sites that were found in them: not all are SNPs, and REF is only the
# commoner base.
CountsOrigin = Literal["reads", "pileup", "cellsnp", "matrix", "fragments"]
_WITHOUT_ALLELES = frozenset({"matrix", "fragments"})

REF, ALT, OTHER = 0, 1, 2
SPLICED, UNSPLICED, AMBIGUOUS = 0, 1, 2
# A molecule's feature where it has no index: outside all features, or inside an unnamed one.
OUTSIDE, UNNAMED = -1, -2
CERTAIN = 255
# What Cell Ranger notes of a feature beside its ID, its name and its type.
FEATURE_TAGS = (
    *("genome", "interval", "derivation"),
    *("read", "pattern", "sequence", "target_gene_id", "target_gene_name"),
)


@dataclass(frozen=True)
class Sites:
    """Biallelic SNPs, sorted by contig index and position, each position once."""

    contigs: tuple[str, ...]
    contig: I32
    position: I32  # 0-based
    ref: U8  # ASCII, upper case
    alt: U8

    def __len__(self) -> int:
        return len(self.position)


@dataclass(frozen=True)
class Genotypes:
    """The donors' genotypes at the sites of a `Counts`."""

    donors: tuple[str, ...]
    # [site, donor, ALT copies 0..2], adding up to about CERTAIN; all zero where unknown.
    probability: U8


@dataclass(frozen=True)
class Molecules:
    """The molecules that cover a site, grouped by barcode, each with its base calls."""

    start: I64  # per barcode, into the arrays per molecule
    feature: I32  # per molecule: an index into the features, OUTSIDE or UNNAMED
    layer: U8  # per molecule: the column of `FeatureCounts.counts` that it is counted in
    call_start: I64  # per molecule, into the arrays per call
    site: I32  # per call, ascending within a molecule
    allele: U8  # per call: REF, ALT or OTHER
    quality: U8  # per call: Phred


@dataclass(frozen=True)
class FeatureCounts:
    """Molecules per barcode and gene or peak, as compressed sparse rows."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    start: I64  # per barcode
    feature: I32  # ascending within a barcode
    # [entry, layer]: SPLICED, UNSPLICED and AMBIGUOUS for genes from a BAM, else a single layer.
    counts: I32
    cut_sites: bool = False  # the counts are the ends of fragments, as the input's matrix had them
    cells_only: bool = False  # they are a filtered matrix's, so no empty droplet has any
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those of FEATURE_TAGS it had

    @property
    def has_labels(self) -> bool:
        """Whether each feature has a name, and a text for each tag."""
        texts = self.names, *self.tags.values()
        return all(len(t) == len(self.ids) and set(map(type, t)) <= {str} for t in texts)

    def as_molecules(self, counts: I32) -> I32:
        """Some of its counts as molecules. A lone cut is a fragment that ends outside the peak."""
        return (counts + 1) >> 1 if self.cut_sites else counts


@dataclass(frozen=True)
class ModalityCounts:
    """One modality. A part is None where the input cannot give it."""

    molecules: Molecules
    features: FeatureCounts | None
    total: I32 | None  # molecules per barcode
    mitochondrial: I32 | None
    origin: CountsOrigin = "reads"  # a matrix that is joined later does not change it
    # Of ATAC fragments outside the mitochondria; see `chromatin.py`.
    length_classes: I32 | None = None  # [barcode, (nucleosome-free, mononucleosomal)]
    tss_cuts: I32 | None = None  # [barcode, (centre, flanks)]
    crowded_peaks: I32 | None = None  # per barcode: peaks with three fragments at one place

    def tallies(self) -> dict[str, I32]:
        """Those of the `TALLIES` that it has."""
        return {name: found for name in TALLIES if (found := getattr(self, name)) is not None}


# The fields of `ModalityCounts` that have a row for each barcode, and the shape of a row.
TALLIES = {
    "total": (),
    "mitochondrial": (),
    "length_classes": (2,),
    "tss_cuts": (2,),
    "crowded_peaks": (),
}


@dataclass(frozen=True)
class Counts:
    """All modalities of a library, on one list of barcodes and one of sites."""

    barcodes: Bytes  # sorted, spelled as in the input
    sites: Sites  # those that some molecule covers
    modalities: dict[Modality, ModalityCounts]
    # A matrix's antibodies, guides and the like, with their `feature_type` among their tags.
    unmodelled: FeatureCounts | None = None

    @property
    def origins(self) -> set[CountsOrigin]:
        """One modality may come from reads, and another from cellsnp-lite."""
        return {counts.origin for counts in self.modalities.values()}

    @property
    def with_alleles(self) -> set[Modality]:
        return {m for m, counts in self.modalities.items() if counts.origin not in _WITHOUT_ALLELES}

    @property
    def has_alleles(self) -> bool:
        return bool(self.with_alleles)
