"""What every step of counting one modality is given."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ambiscope.base import spill
from ambiscope.base.counts import Sites
from ambiscope.base.modalities import TRAITS
from ambiscope.core.counting.alignments import ModalityAlignments
from ambiscope.core.counting.molecules import ATAC_SUMS, RNA_SUMS

# Called with the share of a step that is done.
OnProgress = Callable[[float], None]


@dataclass(frozen=True)
class Buffers:
    """Sizes that change the speed of counting, and never its result."""

    data: int = 1 << 20  # bytes of records
    rows: int = 1 << 14
    names: int = 1 << 12  # a power of two
    batch: int = 1 << 20  # entries
    in_memory: int = 256 << 20  # bytes of batches; any more wait on disk


@dataclass(frozen=True)
class Work:
    alignments: ModalityAlignments
    sites: Sites
    threads: int
    # Finish no molecule before the merge, since any of them may have reads in another file.
    hold_all: bool
    buffers: Buffers = field(default_factory=Buffers)
    shelf: spill.Shelf = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shelf", spill.Shelf(self.buffers.in_memory))

    @property
    def n_layers(self) -> int:
        return TRAITS[self.alignments.modality].layers

    @property
    def n_sums(self) -> int:
        return RNA_SUMS if TRAITS[self.alignments.modality].has_umis else ATAC_SUMS
