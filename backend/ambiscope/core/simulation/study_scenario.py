"""What a simulated study is like: libraries that share donors, with mistakes planted in them."""

from typing import Self

from pydantic import Field, model_validator

from ambiscope.base.errors import InputError
from ambiscope.core.simulation.scenario import Ambient, Scenario

# What a study settles for itself.
_OF_ONE_POOL = (
    *("missing_donors", "extra_donors", "sibling", "sites_only", "source_matrix"),
    *("links", "two_species"),
)


class StudyScenario(Scenario):
    """The fields of `Scenario` describe each library."""

    libraries: int = Field(12, ge=2, le=1000, description="Make a study of this many libraries.")
    people: int = Field(40, ge=4, le=120, description="A study's donors; half have the disease.")
    mixed_pools: bool = Field(False, description="A study's libraries hold both conditions.")
    disease_ambient: Ambient | None = Field(
        None, description="The ambient fractions of the disease's libraries, where they differ."
    )
    donor_variation: float = Field(
        0.15, ge=0, le=3, description="How far a feature differs between donors (SD of logs)."
    )
    library_variation: float = Field(0.05, ge=0, le=3, description="The same between libraries.")
    own_peaks: bool = Field(False, description="Each library has called its own peaks.")
    swaps: int = Field(0, ge=0, description="Pairs of donors who went into each other's library.")
    dropouts: int = Field(0, ge=0, description="Donors in the sheet who left no cells.")
    strangers: int = Field(
        0, ge=0, le=8, description="People in neither sheet nor VCF, each in two libraries."
    )
    wrong_sexes: int = Field(0, ge=0, description="Donors whose sex the donor table has wrong.")

    @model_validator(mode="after")
    def _makes_a_study(self) -> Self:
        faults = 2 * self.swaps + self.dropouts
        clashes = {
            f"A study takes none of {', '.join(_OF_ONE_POOL).replace('_', '-')}.": any(
                getattr(self, name) for name in _OF_ONE_POOL
            ),
            "A library takes from two donors to half of the people.": (
                not 2 <= self.donors <= self.people // 2
            ),
            "A swap takes two libraries and a dropout one, so add libraries.": (
                faults > self.libraries
            ),
            "There are more mistakes than donors to make them with.": (
                faults + self.wrong_sexes > min(self.people, self.libraries * self.donors) // 2
            ),
            "With mixed-pools, no library is the disease's.": (
                self.mixed_pools and self.disease_ambient
            ),
        }
        for remedy, clash in clashes.items():
            if clash:
                raise InputError("bad_setting", None, "The settings do not fit together.", remedy)
        return self


_STUDY = StudyScenario(
    modalities="rna",
    nuclei=1000,
    depth=2500,
    donors=5,
    skew=2,
    empties=10_000,
    empty_depth=20,
    empty_size=4,
    genes=4000,
    cell_types=6,
    cell_variation=0.5,
    disease=True,
    ambient="low",
    disease_ambient="high",
    swaps=2,
    dropouts=2,
    strangers=2,
    wrong_sexes=2,
)

STUDY_PRESETS: dict[str, StudyScenario] = {
    "study": _STUDY,
    "demo-study": _STUDY.but(
        modalities="both",
        libraries=6,
        people=16,
        donors=4,
        nuclei=200,
        depth=2200,
        linked_depths=True,
        empties=2500,
        genes=1000,
        peaks=1000,
        cell_types=4,
        own_peaks=True,
        swaps=1,
        dropouts=1,
        strangers=1,
        wrong_sexes=1,
    ),
}
