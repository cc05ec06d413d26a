"""What a user chooses for a run. These models give the flags, the form and the API schema."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.validation import pattern, remedy_for

Model = TypeVar("Model", bound=BaseModel)


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike) else value


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return _as_list(value)


Paths = Annotated[list[Path], BeforeValidator(_as_list)]
Names = Annotated[list[str], BeforeValidator(_split_commas)]
_TAG = pattern("^[A-Za-z][A-Za-z0-9]$", "Give a letter and then a letter or digit, such as CB.")
Tag = Annotated[str, Field(pattern=_TAG)]
Reads = Literal["intra", "inter", "all"]
CAPTURE_WORDS = ("none", "prefix", "suffix")  # any other value of `captures` is a column


class Inputs(BaseModel):
    """The files of a run; a field's name is the file's role."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    rna_bam: Paths = Field(
        [], title="RNA alignments", description="RNA alignments (BAM, CRAM or SAM), by coordinate."
    )
    atac_bam: Paths = Field(
        [],
        title="ATAC alignments",
        description="ATAC alignments (BAM, CRAM or SAM), by coordinate.",
    )
    fragments: Path | None = Field(
        None,
        title="ATAC fragments",
        description="A fragments.tsv.gz in place of an ATAC BAM. It holds no alleles.",
    )
    cellsnp: Path | None = Field(
        None,
        title="RNA cellsnp-lite folder",
        description="A cellsnp-lite folder in place of an RNA BAM.",
    )
    atac_cellsnp: Path | None = Field(
        None,
        title="ATAC cellsnp-lite folder",
        description="A cellsnp-lite folder in place of an ATAC BAM.",
    )
    vcf: Paths = Field(
        [], title="Genotypes or SNPs", description="The donors' genotypes (VCF or BCF)."
    )
    gtf: Path | None = Field(
        None,
        title="Genes",
        description="Genes, in place of the RNA BAM's gene tags, and for ATAC's TSS enrichment.",
    )
    peaks: Path | None = Field(None, title="Peaks", description="ATAC peaks (BED or narrowPeak).")
    exclude: Path | None = Field(
        None,
        title="Regions to leave out",
        description="Regions to leave out of the ATAC counts (BED).",
    )
    matrix: Path | None = Field(
        None,
        title="Count matrix",
        description="A feature-barcode matrix, raw if you have it (10x h5, mtx folder or h5ad).",
    )
    hashtags: Path | None = Field(
        None,
        title="Hashtag counts",
        description="Counts of hashtags or lipid tags: a table, a CITE-seq-Count folder or a 10x "
        "matrix. Those of Cell Ranger's Multiplexing Capture are found in the count matrix.",
    )
    hashtag_table: Path | None = Field(
        None, title="Samples of the hashtags", description="A table of hashtags and their samples."
    )
    antibodies: Path | None = Field(
        None,
        title="Antibody counts",
        description="Counts of antibodies, raw if you have them, where the count matrix has none.",
    )
    barcodes: Path | None = Field(
        None, title="Barcodes to test", description="The droplets to test, one barcode a line."
    )
    donor_list: Path | None = Field(
        None, title="List of pooled donors", description="The pooled donors, one name a line."
    )
    cell_types: Path | None = Field(
        None, title="Cell types", description="A table of barcodes and their cell types."
    )
    barcode_map: Paths = Field(
        [],
        title="ATAC to RNA barcodes",
        description="ATAC to RNA barcodes: per_barcode_metrics.csv, or two line-matched lists.",
    )
    reference: Path | None = Field(
        None, title="Genome for a CRAM", description="The genome (FASTA) that a CRAM needs."
    )
    counts: Path | None = Field(
        None,
        title="Earlier counts",
        description="The folder of an earlier run or count, in place of its BAMs.",
    )

    def alignments(self, modality: Modality | None = None) -> list[Path]:
        """The files of reads of one modality, or of all."""
        chosen = [TRAITS[modality]] if modality else TRAITS.values()
        return [path for traits in chosen for path in getattr(self, traits.bam_role)]

    def cellsnp_folders(self) -> dict[Modality, Path]:
        folders = {m: getattr(self, traits.cellsnp_role) for m, traits in TRAITS.items()}
        return {m: folder for m, folder in folders.items() if folder}


class CountSettings(BaseModel):
    """Settings that change the counts."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    min_mapq: int = Field(
        30, ge=0, le=255, title="Mapping quality", description="Lowest mapping quality of a read."
    )
    min_base_quality: int = Field(
        13, ge=0, le=93, title="Base quality", description="Lowest Phred score of a base."
    )
    barcode_tag: Tag | None = Field(
        None, title="Barcode tag", description="The barcode's tag; found by default."
    )
    umi_tag: Tag | None = Field(
        None, title="UMI tag", description="The UMI's tag; found by default."
    )


class Settings(CountSettings):
    """Settings of a whole run. Those added here can change without counting again."""

    donors: Names = Field(
        [], title="Donors", description="The pooled donors; by default the run finds them."
    )
    pool_size: int | None = Field(
        None,
        ge=2,
        le=128,
        title="Number of donors",
        description="Donors in the pool, where genotypes are to be learned.",
    )
    hashtag_names: Names = Field(
        [],
        title="Hashtags",
        description="The features that are hashtags, such as some of the antibodies; or none. "
        "By default all that are counted as hashtags.",
    )
    reads: Reads | None = Field(
        None,
        title="Molecules to use",
        description="Use molecules inside genes and peaks (intra), outside them (inter) or all. "
        "By default intra where features are known.",
    )
    min_molecules: int | None = Field(
        None,
        ge=1,
        title="Empty-droplet threshold",
        description="Droplets with fewer molecules in every modality are fixed as empty. "
        "By default 100, or the top of the empty droplets' plateau where that is higher.",
    )
    captures: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        title="Captures",
        description="What parts several captures in one input: prefix or suffix (of the barcodes), "
        "a column of the h5ad, or none. By default the run decides.",
    )
    min_r2: float = Field(
        0.3,
        ge=0,
        le=1,
        title="Imputation quality",
        description="Imputed sites with a lower quality score are left out.",
    )


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """The model made from those of `values` that are its fields, or an error users can read."""
    try:
        return model(**{name: values[name] for name in model.model_fields if name in values})
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            cause = "These settings do not fit together."
            raise InputError("bad_setting", None, cause, remedy_for(first)) from None
        name = option(str(first["loc"][0]))
        raise InputError(
            "bad_setting",
            None,
            f"{name} cannot be {first['input']!r}.",
            remedy_for(first),
        ) from None
