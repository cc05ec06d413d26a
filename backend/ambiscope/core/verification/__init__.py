"""Checks of a finished run's ambient fractions. docs/verification.md specifies them."""

from collections.abc import Sequence
from pathlib import Path

from ambiscope.base.progress import Progress, as_share_of, silent
from ambiscope.base.run_folder import Run
from ambiscope.base.verification import Verification, estimates_mark
from ambiscope.core.verification.dose import check_dose
from ambiscope.core.verification.foreign import check_sex, check_species
from ambiscope.core.verification.halves import check_halves
from ambiscope.core.verification.refitting import Refitter

_STAGE = "Checking the estimates"


def verify(
    run: Run, vcf: Sequence[Path] = (), threads: int = 1, progress: Progress = silent
) -> Verification:
    """`vcf` is the run's own. Without it, the new fits learn the genotypes from the cells."""
    steps = (as_share_of(progress, _STAGE, step, 4) for step in range(4))
    refitter = Refitter.of(run, vcf, threads, next(steps))
    foreign = [*check_sex(refitter.cells), *check_species(refitter.cells)]
    refitter = refitter.thinned()
    outcomes = [*check_halves(refitter, steps), *foreign, *check_dose(refitter, next(steps))]
    progress(_STAGE, 1)
    return Verification(estimates=estimates_mark(run), outcomes=outcomes, note=refitter.note)
