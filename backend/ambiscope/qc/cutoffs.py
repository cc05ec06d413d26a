"""What a user chooses after a run. This model gives the page's controls, the flags and the file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from ambiscope.base.columns import Call
from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Names
from ambiscope.base.validation import cause_of, remedy_for

Bound = Literal["estimate", "upper"]
Calls = Annotated[list[Call], BeforeValidator(TypeAdapter(Names).validate_python)]
Share = Annotated[float, Field(ge=0, le=1)]
Ratio = Annotated[float, Field(ge=0, le=10**6)]
Count = Annotated[int, Field(ge=0, le=10**9)]


def _limit(side: str, measure: str) -> Any:
    return Field(None, title=measure, description=f"{side} {measure} of a kept droplet.")


class Cutoffs(BaseModel):
    """Which droplets to keep. A limit that is not set cuts nothing; a value on it is kept."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    max_rho_rna: Share | None = _limit("Highest", "RNA ambient fraction")
    max_rho_atac: Share | None = _limit("Highest", "ATAC ambient fraction")
    min_p_singlet: Share | None = _limit("Lowest", "singlet posterior")
    min_n_rna: Count | None = _limit("Fewest", "RNA molecules")
    max_n_rna: Count | None = _limit("Most", "RNA molecules")
    min_n_atac: Count | None = _limit("Fewest", "ATAC molecules")
    max_n_atac: Count | None = _limit("Most", "ATAC molecules")
    min_n_rna_informative: Count | None = _limit("Fewest", "informative RNA molecules")
    min_n_atac_informative: Count | None = _limit("Fewest", "informative ATAC molecules")
    max_mito_rna: Share | None = _limit("Highest", "RNA mitochondrial share")
    max_mito_atac: Share | None = _limit("Highest", "ATAC mitochondrial share")
    min_tss_enrichment: Ratio | None = _limit("Lowest", "TSS enrichment")
    max_nucleosome_signal: Ratio | None = _limit("Highest", "nucleosome signal")
    max_doublet_score: Ratio | None = _limit("Highest", "doublet score")
    bound: Bound = Field(
        "estimate",
        description="Cut on the ambient fraction's estimate, or on the upper end of its interval.",
    )
    keep_missing: bool = Field(
        False, description="Keep droplets that have no value for a measure that is cut on."
    )
    calls: Calls = Field(["singlet"], description="The calls to keep.")
    exclude_donors: Names = Field([], description="Donors to drop.")
    exclude_cell_types: Names = Field([], description="Cell types or clusters to drop.")
    exclude_captures: Names = Field([], description="Captures to drop, in a run of several.")


@dataclass(frozen=True)
class Limit:
    """A numeric field of `Cutoffs`; its name is its side and the column that it cuts."""

    name: str
    measure: str

    @property
    def is_max(self) -> bool:
        return self.name.startswith("max_")

    def column(self, bound: Bound) -> str:
        column = self.name[4:]
        return f"{column}_hi" if bound == "upper" and column.startswith("rho_") else column

    def describe(self, bound: Bound) -> str:
        on_interval = self.column(bound).endswith("_hi")
        return f"upper bound of the {self.measure}" if on_interval else self.measure

    def value(self, cutoffs: Cutoffs) -> float | None:
        value: float | None = getattr(cutoffs, self.name)
        return value


LIMITS = {
    name: Limit(name, field.title) for name, field in Cutoffs.model_fields.items() if field.title
}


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
