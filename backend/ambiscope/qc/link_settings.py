"""What a user chooses for gene-peak links, and what is reported of them."""

from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option

if TYPE_CHECKING:  # `--help` reads the settings, and should not wait for pandas
    from ambiscope.qc.droplets import Droplets

LINK_FDR = 0.05
Ambient = Literal["low", "high"]


class LinkSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["clusters", "signac"] = Field(
        "clusters",
        description="Test within clusters, or across all nuclei against matched peaks of other "
        "chromosomes, as Signac's LinkPeaks does.",
    )
    counts: Literal["raw", "corrected"] = Field("raw", description="The counts to test.")
    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The ambient fraction that parts the matched low and high groups. "
        "By default the singlets' median.",
    )


class LinkTally(BaseModel):
    """Of one set of nuclei."""

    nuclei: int
    genes: int  # that have a peak to be tested with
    unplaced: int  # genes that are seen often enough, but whose start is not known
    pairs: int
    links: int  # at LINK_FDR
    by_chance: int | None  # as many decoys, on other chromosomes, give so many at the same p

    @property
    def sentence(self) -> str:
        text = (
            f"{self.links:,} of {self.pairs:,} pairs are linked at a false discovery rate of "
            f"{LINK_FDR}, for {self.genes:,} genes in {self.nuclei:,} nuclei."
        )
        if self.by_chance is not None:
            text += " A control, with as many pairs whose peak is on another chromosome, "
            text += f"gives {self.by_chance:,}."
        if self.unplaced:
            text += f" Genes left out since their start is not known: {self.unplaced:,}."
        return text


def require_multiome(droplets: "Droplets") -> None:
    if not {"rna", "atac"} <= droplets.features.keys():
        raise InputError(
            "no_features",
            None,
            "Links need the counts of both genes and peaks, which this run lacks.",
            f"Run both modalities with {option('peaks')}, or a multiome {option('matrix')}.",
        )
