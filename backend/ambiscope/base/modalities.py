"""What sets RNA and ATAC apart, in one table."""

from dataclasses import dataclass

from ambiscope.base.counts import Modality


@dataclass(frozen=True)
class Traits:
    label: str
    features: str  # what its features are called, also in column names
    # Most molecules lie outside features, and have an ambient fraction of their own.
    mostly_outside: bool
    type_signal: float  # what a molecule says of a cell's type, beside one of RNA


TRAITS: dict[Modality, Traits] = {
    "rna": Traits(label="RNA", features="genes", mostly_outside=False, type_signal=1),
    "atac": Traits(label="ATAC", features="peaks", mostly_outside=True, type_signal=0.1),
}
