"""What is compared, and what comes of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ambiscope.base.counts import Modality
from ambiscope.qc.cutoffs import Cutoffs

GroupedBy = Literal["donor", "condition", "cell_type"]
FEWEST_CELLS_OF_A_DONOR = 10  # for it to be a replicate of its condition
LARGE_RHO_GAP = 0.05  # between two groups' means, at which the soup's features stand out


class Contrast(BaseModel):
    """Two groups of singlets. All the cutoffs apply but the one on this modality's fraction."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    by: GroupedBy
    first: list[str] = Field(min_length=1)
    second: list[str] = Field(min_length=1)
    within: str | None = Field(None, description="Compare only the cells of this type.")
    modality: Modality = "rna"
    cutoffs: Cutoffs = Cutoffs()


class Point(BaseModel):
    cutoff: float
    first: int  # cells
    second: int
    differential: int
    donors: tuple[list[str], list[str]] | None = None  # the replicates of each condition


class Untested(BaseModel):
    cutoff: float
    reason: str


class Curve(BaseModel):
    contrast: Contrast
    test: Literal["wilcoxon", "pseudobulk"]
    features: int  # those with any count, which is the Bonferroni factor
    mean_rho: tuple[float, float]  # of each group, with no cutoff
    points: list[Point]
    untested: list[Untested]  # the cutoffs that leave too little for a test
