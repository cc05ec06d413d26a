"""One set of cutoffs for a study, with exceptions by library."""

from typing import Self

from pydantic import Field, ValidationError, model_validator

from ambiscope.base.settings import Names
from ambiscope.qc.cutoffs import LIMITS, Cutoffs


def capture_name(library: str, capture: str) -> str:
    return f"{library}/{capture}"


class StudyCutoffs(Cutoffs):
    """A donor's or cluster's name means the same in every library. A capture is LIBRARY/CAPTURE."""

    exclude_libraries: Names = Field([], description="A study's libraries to drop.")
    exceptions: dict[str, dict[str, int | float | None]] = Field(
        {}, description="By library, the limits that differ there. null lifts a limit."
    )

    @model_validator(mode="after")
    def _exceptions_are_limits(self) -> Self:
        for library, limits in self.exceptions.items():
            if unknown := limits.keys() - LIMITS.keys():
                raise ValueError(f"For {library}, {min(unknown)} is not one of the limits.")
            try:
                Cutoffs.model_validate(limits)
            except ValidationError as error:
                name = str(error.errors()[0]["loc"][0])
                raise ValueError(f"For {library}, {name} cannot be {limits[name]}.") from None
        return self

    def of(self, library: str) -> Cutoffs:
        common = {name: getattr(self, name) for name in Cutoffs.model_fields}
        prefix = capture_name(library, "")
        common["exclude_captures"] = [
            name.removeprefix(prefix) for name in self.exclude_captures if name.startswith(prefix)
        ]
        return Cutoffs.model_validate(common | self.exceptions.get(library, {}))
