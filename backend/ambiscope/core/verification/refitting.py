"""Fitting a finished run again, on counts that a check has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from ambiscope.base.arrays import Bool
from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import select_sites
from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.captures.labels import CaptureLabels
from ambiscope.core.captures.parts import FitInput, FittedCapture, fit_apart
from ambiscope.core.gather import gather
from ambiscope.core.model.params import MOST_DROPLETS
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.verification.cells import Cells, rows_of

_CELLS_OF_A_DONOR = 300  # on average, so that their genotypes can still be learned
_LEARNED = (
    "The run's VCF was not given, so the new fits learned the donors' genotypes from the cells."
)


@dataclass(frozen=True)
class Refitter:
    cells: Cells
    given: FitInput
    captures: CaptureLabels | None
    settings: Settings
    threads: int
    note: str

    @classmethod
    def of(cls, run: Run, vcf: Sequence[Path], threads: int, progress: Progress) -> Self:
        """With the run's settings, donors, captures, list of droplets and cell types."""
        summary, donors = run.summary, run.donors
        genotyped = donors["donor"][donors["status"] == "genotyped"].tolist()
        n_present = int((donors["status"] != "absent").sum())
        changes: dict[str, object] = {"donors": genotyped if vcf else []}
        is_learning = bool(genotyped) and not vcf
        if is_learning:
            changes["pool_size"] = max(n_present, 2)
        if not summary.captures:
            changes["captures"] = "none"
        settings = summary.settings.model_copy(update=changes)
        found = gather(Inputs(counts=run.folder, vcf=list(vcf)), settings, threads, progress)

        counts, tested, types = found.counts, found.tested, None
        rows = rows_of(counts, run.droplets["barcode"].to_numpy())
        if "barcodes" in summary.inputs:
            tested = np.isin(np.arange(len(counts.barcodes)), rows)
        if "cell_types" in summary.inputs:
            types = np.full(len(counts.barcodes), None)
            types[rows] = [name or None for name in run.droplets["cluster"].fillna("")]
        if is_learning and n_present == 1:  # one donor's alleles say nothing of the soup
            counts = select_sites(counts, np.zeros(len(counts.sites), np.bool_))
        if is_learning and summary.captures:  # each may hold other donors
            settings = settings.model_copy(update={"pool_size": summary.settings.pool_size})
        labels = found.captures.labels if found.captures else None
        capture = labels.code if labels else np.zeros(len(counts.barcodes), np.int32)
        given = FitInput(counts, None, found.genotypes, tested, types)
        note = _LEARNED if is_learning else ""
        return cls(Cells.of(run, counts, capture), given, labels, settings, threads, note)

    def thinned(self) -> Self:
        """With a sample of a large run's cells, and all of its empty droplets."""
        cells = self.cells
        n_captures, n_donors = len(set(cells.capture[cells.rows])), len(set(cells.donor))
        enough = max(MOST_DROPLETS * (1 + n_captures) // 2, _CELLS_OF_A_DONOR * n_donors)
        if len(cells.rows) <= enough:
            return self
        chance = np.random.default_rng(0).random(len(cells.empty))
        kept = cells.empty | (chance < enough / len(cells.rows))
        given = self.given.only(kept)
        captures = self.captures and replace(self.captures, code=self.captures.code[kept])
        return replace(self, cells=cells.only(kept, given.counts), given=given, captures=captures)

    def droplets(self, counts: Counts, progress: Progress, sites: Bool | None = None) -> Columns:
        """The new fit's table, on the chosen sites. It has no columns if nothing can be fitted."""
        genotypes = self.given.genotypes
        if sites is not None:
            counts = select_sites(counts, sites)
            genotypes = genotypes and replace(genotypes, probability=genotypes.probability[sites])
        given = replace(self.given, counts=counts, genotypes=genotypes)
        how = self.settings, self.threads, progress
        try:
            if self.captures:
                parts = fit_apart(given, self.captures, *how)[0]
            else:
                parts = [FittedCapture.of("", given, *how)]
        except InputError:
            return {}
        tables = [part.fit.droplets for part in parts]
        return {
            name: np.concatenate([t.get(name, np.full(len(t["call"]), np.nan)) for t in tables])
            for name in set().union(*tables)
        }
