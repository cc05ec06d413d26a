"""Fitting each capture as if it were alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from ambiscope.base.arrays import F64, I32, I64, Array, Bool
from ambiscope.base.counts import Counts, Genotypes
from ambiscope.base.counts_file import select_barcodes, select_sites
from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.settings import Settings
from ambiscope.core.captures.labels import CaptureLabels
from ambiscope.core.model.fit import first_singlets, fit_model
from ambiscope.core.model.report.assemble import ModelFit

Result = TypeVar("Result")

_STAGE = "Fitting each capture"


@dataclass(frozen=True)
class FitInput:
    counts: Counts
    sure_snps: Bool | None  # per site, where no VCF vouches for them
    genotypes: Genotypes | None  # None where the donors are to be learned, or there are no alleles
    tested: Bool | None  # per barcode
    cell_types: Array | None  # per barcode: a name or None

    def only(self, rows: Bool) -> "FitInput":
        """Some barcodes, with the modalities and sites at which they have molecules."""
        counts = select_barcodes(self.counts, rows)
        seen = {
            m: found
            for m, found in counts.modalities.items()
            if len(found.molecules.site) or (found.total is not None and found.total.any())
        }
        covered = np.zeros(len(counts.sites), np.bool_)
        for found in seen.values():
            covered[found.molecules.site] = True
        covered |= not covered.any()  # so that the fit says what is missing
        genotypes = self.genotypes
        return FitInput(
            select_sites(replace(counts, modalities=seen or counts.modalities), covered),
            None if self.sure_snps is None else self.sure_snps[covered],
            genotypes and replace(genotypes, probability=genotypes.probability[covered]),
            None if self.tested is None else self.tested[rows],
            None if self.cell_types is None else self.cell_types[rows],
        )


@dataclass(frozen=True)
class FittedCapture:
    """A fitted capture. Where it is the only one, its name is blank."""

    name: str
    given: FitInput
    fit: ModelFit
    names: Mapping[str, str] = field(default_factory=dict)  # the run's, for its learned donors

    @classmethod
    def of(
        cls, name: str, given: FitInput, settings: Settings, threads: int, progress: Progress
    ) -> Self:
        droplets = given.tested, given.cell_types
        fit = fit_model(given.counts, given.genotypes, settings, *droplets, threads, progress)
        return cls(name, given, fit)


def _each(
    given: FitInput, labels: CaptureLabels, work: Callable[[str, Bool], Result]
) -> tuple[list[Result], dict[str, InputError]]:
    """One capture's fault must not cost the others their results."""
    done, failed = [], {}
    for code, name in enumerate(labels.names):
        rows = labels.code == code
        if given.tested is not None and not given.tested[rows].any():
            cause = "None of the droplets to test is of this capture."
            failed[name] = InputError("no_droplets", None, cause, "List its cells, if it has any.")
            continue
        try:
            done.append(work(name, rows))
        except InputError as error:
            failed[name] = error
    if not done:
        raise next(iter(failed.values()))
    return done, failed


def fit_apart(
    given: FitInput, labels: CaptureLabels, settings: Settings, threads: int, progress: Progress
) -> tuple[list[FittedCapture], dict[str, InputError]]:
    """The captures that could be fitted, and why the others could not."""

    def fit(name: str, rows: Bool) -> FittedCapture:
        done = labels.names.index(name) / len(labels.names)
        return FittedCapture.of(
            name, given.only(rows), settings, threads, lambda *_: progress(_STAGE, done)
        )

    found = _each(given, labels, fit)
    progress(_STAGE, 1)
    return found


def singlets_apart(
    given: FitInput, labels: CaptureLabels, settings: Settings, threads: int, progress: Progress
) -> tuple[I64, I32, F64]:
    """As `first_singlets`, with each capture's donors under numbers of their own."""

    def singlets(name: str, rows: Bool) -> tuple[I64, I64, F64]:
        own = given.only(rows)
        found, donor, rho = first_singlets(own.counts, settings, own.tested, threads, progress)
        return np.flatnonzero(rows)[found], labels.names.index(name) << 32 | donor.astype("i8"), rho

    rows, donor, rho = map(np.concatenate, zip(*_each(given, labels, singlets)[0], strict=True))
    return rows, np.unique(donor, return_inverse=True)[1].astype(np.int32), rho
