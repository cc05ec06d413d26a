"""What a simulated pool is like. The defaults are the ambimux paper's mixed simulation."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ambiscope.base.errors import InputError

MAX_DEPTH = 100_000
Ambient = Literal["none", "low", "medium", "high", "mixed", "bimodal", "half"]


class Scenario(BaseModel):
    """Every field is also a flag of `ambiscope simulate`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # Droplets
    modalities: Literal["both", "rna", "atac"] = Field(
        "both", description="The modalities to make."
    )
    nuclei: int = Field(1500, ge=1, le=500_000, description="Droplets that hold a nucleus or two.")
    depth: int = Field(5000, ge=1, le=MAX_DEPTH, description="Their mean molecules per modality.")
    min_depth: int = Field(200, ge=1, le=MAX_DEPTH, description="Their fewest molecules.")
    linked_depths: bool = Field(False, description="A nucleus deep in RNA is deep in ATAC too.")
    doublet_share: float = Field(0.1, ge=0, le=1, description="The share of them that hold two.")
    unequal_doublets: bool = Field(False, description="A doublet's nuclei differ in size.")
    deep_doublets: bool = Field(False, description="A doublet has the molecules of two nuclei.")
    same_donor_doublets: bool = Field(False, description="A doublet may be of one donor.")
    empties: int = Field(100_000, ge=0, le=10_000_000, description="Droplets with no nucleus.")
    empty_depth: float = Field(2, gt=0, le=10_000, description="Their mean molecules per modality.")
    empty_size: float = Field(
        0.1, ge=0.01, description="The negative binomial size of that depth: larger is more even."
    )

    # Ambient molecules
    ambient: Ambient = Field(
        "mixed", description="Ambient fractions: low, medium and high have means 0.1, 0.2 and 0.3."
    )
    ambient_mean: float | None = Field(
        None, gt=0, lt=1, description="Their mean, in place of a named level."
    )
    ambient_by: Literal["depth", "donor", "cell_type"] | None = Field(
        None, description="What the mean ambient fraction depends on."
    )
    soup_outside_peaks: bool = Field(
        False, description="Ambient fragments miss peaks in nuclei as often as in empty droplets."
    )
    soup_shift: float = Field(
        0, ge=0, le=3, description="How far the soup in nuclei is from the empties' (SD of logs)."
    )
    soup_from_one_type: float = Field(
        0, ge=0, le=1, description="The share of the soup that the first cell type adds alone."
    )

    # Donors
    donors: int = Field(8, ge=1, le=128, description="Donors in the pool.")
    skew: float = Field(1, ge=1, le=1000, description="The largest donor over the smallest.")
    independent_soup: bool = Field(False, description="The soup's skew is not the cells'.")
    missing_donors: int = Field(0, ge=0, description="Pooled donors left out of the VCF.")
    sibling: bool = Field(False, description="The last pooled donor is a sibling of the first.")
    inbred: bool = Field(False, description="The donors are homozygous, as inbred strains are.")
    hybrid: bool = Field(False, description="The last pooled donor is a child of the first two.")
    extra_donors: int = Field(0, ge=0, le=1000, description="Donors in the VCF but not the pool.")
    sites_only: bool = Field(False, description="The VCF lists common SNPs and no genotypes.")
    wrong_genotypes: float = Field(0, ge=0, le=1, description="The share of wrong VCF genotypes.")
    allele_quirks: bool = Field(
        False,
        description="Add allelic imbalance, bursting, sex chromosomes, reference bias, editing, "
        "mismapping and heteroplasmy.",
    )

    # Genes and peaks
    genes: int = Field(8000, ge=50, le=100_000, description="Genes, 13 of them on chrM.")
    peaks: int = Field(8000, ge=50, le=300_000, description="ATAC peaks.")
    cell_types: int = Field(9, ge=1, le=50, description="Cell types; 1 is a cell line.")
    cell_variation: float = Field(
        0, ge=0, le=3, description="A feature's coefficient of variation within a cell type."
    )
    rare_type_share: float | None = Field(
        None, gt=0, lt=1, description="The last cell type's share of the nuclei."
    )
    cytoplasm_share: float = Field(
        0, ge=0, le=1, description="The share of nuclei whose own RNA is half like the soup."
    )
    disease: bool = Field(False, description="The first cell type is diseased in half the donors.")
    links: int = Field(0, ge=0, le=10_000, description="Gene-peak links to plant.")
    sex_genes: bool = Field(False, description="Add XIST and Y genes; every second donor is male.")
    two_species: bool = Field(False, description="Every second donor has another genome's genes.")
    source_matrix: Path | None = Field(
        None, description="A real raw matrix that gives the cells' own RNA and the soup."
    )
    mito_share: float = Field(0.02, ge=0, le=0.9, description="The share of molecules from chrM.")
    soup_mito_share: float | None = Field(
        None, ge=0, le=0.9, description="The same in the soup, where it differs."
    )
    top_gene_share: float = Field(0, ge=0, le=0.9, description="RNA added to one gene, as a share.")
    intergenic_share: float = Field(0, ge=0, le=0.9, description="The share of RNA between genes.")

    # Hashtags and antibodies, in the matrix
    hashtags: int = Field(
        0, ge=0, le=400, description="Tags. With more tags than donors, a donor has several."
    )
    tag_signal: float = Field(
        20, ge=0, le=1000, description="A stained cell's tag over the soup's."
    )
    unstained: float = Field(0.03, ge=0, le=1, description="The share of cells with no tag.")
    failed_tags: int = Field(0, ge=0, description="Tags that stain no cell: the last ones.")
    antibodies: int = Field(0, ge=0, le=300, description="Antibodies.")
    aggregates: float = Field(
        0.005, ge=0, le=1, description="The share of cells with a clump of every antibody."
    )

    # Genome and reads
    contigs: int = Field(22, ge=1, le=10_000, description="Autosomes and scaffolds.")
    genome_mb: int = Field(
        0, ge=0, le=4000, description="Stretch the genome to this many megabases, with its SNPs."
    )
    base_error: float = Field(
        0.01, ge=0, le=0.5, description="The chance that a base is replaced by any of the four."
    )
    reads_per_molecule: float = Field(
        1.02, ge=1, le=20, description="Mean reads or pairs of a molecule, with PCR duplicates."
    )
    junk_share: float = Field(
        0.01, ge=0, le=1, description="Further reads per molecule that filters must drop."
    )
    atac_read_length: int = Field(50, ge=36, le=150, description="Bases in each ATAC mate.")
    barcode_style: Literal["10x", "wells"] = Field(
        "10x", description="Barcodes like AAAC...-1, or well numbers like 83_19_04__s5."
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        clashes = {
            "Keep missing-donors below donors, or use sites-only.": (
                self.missing_donors >= self.donors
            ),
            "sibling and disease need two donors or more.": (
                self.donors == 1 and (self.sibling or self.disease)
            ),
            "hybrid needs three donors or more, and no sibling.": (
                self.hybrid and (self.donors < 3 or self.sibling)
            ),
            "rare-type-share needs two cell types or more.": (
                self.rare_type_share and self.cell_types == 1
            ),
            "source-matrix gives RNA only, so set modalities to rna.": (
                self.source_matrix and self.modalities != "rna"
            ),
            "source-matrix gives no cell types to change.": (
                self.source_matrix
                and (self.disease or self.cytoplasm_share or self.ambient_by == "cell_type")
            ),
            "links needs both modalities.": self.links and self.modalities != "both",
            "Choose one of sex-genes, two-species and source-matrix.": (
                self.sex_genes + self.two_species + bool(self.source_matrix) > 1
            ),
            "A genome this large needs 22 contigs or more, or its BAMs cannot be indexed.": (
                self.contigs < 22 and (self.genome_mb > 500 or max(self.genes, self.peaks) > 40_000)
            ),
        }
        for remedy, clash in clashes.items():
            if clash:
                raise InputError("bad_setting", None, "The settings do not fit together.", remedy)
        return self

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed, checked like the original."""
        return type(self)(**self.model_dump() | changes)

    @property
    def made(self) -> tuple[Literal["rna", "atac"], ...]:
        return ("rna", "atac") if self.modalities == "both" else (self.modalities,)
