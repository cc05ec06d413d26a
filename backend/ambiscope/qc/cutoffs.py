"""What a user chooses after a run. This model gives the page's controls, the flags and the file."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    create_model,
)

from ambiscope.base.columns import DROPLET_COLUMNS, Call
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Names
from ambiscope.base.validation import cause_of, pattern, remedy_for

Bound = Literal["estimate", "upper"]
Calls = Annotated[list[Call], BeforeValidator(TypeAdapter(Names).validate_python)]
FARTHEST, MOST_CORNERS = 999_999, 200  # of a lasso: see lassos.py
_LASSO = pattern(
    rf"^(keep|drop)(\.[0-9a-f]{{8}}){{2}}((_-?[0-9]{{1,6}}){{2}}){{3,{MOST_CORNERS}}}"
    r"(\.[A-Za-z0-9_=-]+)?$",
    "Give a lasso as the dashboard wrote it. A link may have been cut short.",
)
LassoText = Annotated[str, Field(pattern=_LASSO, max_length=1_000_000)]


@dataclass(frozen=True)
class Limit:
    """A numeric field of `Cutoffs`; its name is its side and the column that it cuts."""

    name: str
    measure: str
    is_count: bool
    most: int
    is_usual: bool  # the others are left out of forms, files and help until they are set

    @property
    def is_max(self) -> bool:
        return self.name.startswith("max_")

    def column(self, bound: Bound) -> str:
        return self.name[4:] + "_hi" * self._is_on_interval(bound)

    def describe(self, bound: Bound) -> str:
        return "upper bound of the " * self._is_on_interval(bound) + self.measure

    def value(self, cutoffs: "Cutoffs") -> float | None:
        value: float | None = getattr(cutoffs, self.name)
        return value

    def _is_on_interval(self, bound: Bound) -> bool:
        return bound == "upper" and self.name in _RHO_LIMITS


_RHO_LIMITS = [f"max_rho_{m}" for m in MODALITIES]
_USUAL = [
    *_RHO_LIMITS,
    "min_p_singlet",
    *(f"{side}_n_{m}" for m in MODALITIES for side in ("min", "max")),
    *(f"min_n_{m}_informative" for m in MODALITIES),
    *(f"max_mito_{m}" for m in MODALITIES),
    *("min_tss_enrichment", "max_nucleosome_signal", "max_doublet_score"),
    *("min_p_sample", "max_rho_adt", "max_aggregate"),
    *("min_n_genes", "max_n_genes", "min_share_in_peaks"),
]


def _limits() -> dict[str, Limit]:
    """Two for each numeric column. A dropped droplet is counted under the first that it fails."""
    every = {}
    for column in (each for each in DROPLET_COLUMNS if each.kind != "text"):
        is_count = column.kind == "integer"
        most, measure = 10**9 if is_count else column.most, column.measure or column.name
        for name in (f"min_{column.name}", f"max_{column.name}"):
            every[name] = Limit(name, measure, is_count, most, name in _USUAL)
    return {name: every[name] for name in _USUAL} | every


LIMITS = _limits()


def _field(limit: Limit) -> Any:
    sides = ("Fewest", "Most") if limit.is_count else ("Lowest", "Highest")
    return (int if limit.is_count else float) | None, Field(
        None,
        ge=0,
        le=limit.most,
        title=limit.measure,
        description=f"{sides[limit.is_max]} {limit.measure} of a kept droplet.",
        exclude_if=None if limit.is_usual else lambda value: value is None,
    )


if TYPE_CHECKING:

    class _Limits(BaseModel):
        def __init__(self, **fields: Any) -> None: ...
        def __getattr__(self, limit: str) -> float | None: ...

else:
    _Limits = create_model("Limits", **{name: _field(limit) for name, limit in LIMITS.items()})


class Cutoffs(_Limits):
    """Which droplets to keep. A limit that is not set cuts nothing; a value on it is kept."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    bound: Bound = Field(
        "estimate",
        description="Cut on the ambient fraction's estimate, or on the upper end of its interval.",
    )
    keep_missing: bool = Field(
        False, description="Keep droplets that have no value for a measure that is cut on."
    )
    calls: Calls = Field(["singlet"], description="The calls to keep.")
    exclude_donors: Names = Field([], description="Donors to drop.")
    exclude_samples: Names = Field([], description="Samples to drop, in a run with hashtags.")
    exclude_cell_types: Names = Field([], description="Cell types or clusters to drop.")
    exclude_captures: Names = Field([], description="Captures to drop, in a run of several.")
    lassos: list[LassoText] = Field(
        [], max_length=50, description="Regions of the map to drop, or to keep alone."
    )


def rho_limit(modality: Modality) -> Limit:
    return LIMITS[f"max_rho_{modality}"]


Kind = TypeVar("Kind", bound=Cutoffs)


def parse_cutoffs(text: str | bytes, kind: type[Kind], file: Path | None = None) -> Kind:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = cause_of(first, str(first["loc"][0]) if first["loc"] else None)
        raise InputError(
            "bad_cutoffs",
            file,
            f"These are not valid cutoffs. {cause}",
            f"{remedy_for(first)} The dashboard exports cutoffs in the right form.",
        ) from None


def read_cutoffs(path: Path, kind: type[Kind]) -> Kind:
    return parse_cutoffs(path.read_text("utf-8-sig", errors="replace"), kind, path)
