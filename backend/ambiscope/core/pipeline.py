"""A whole run: files to checks to counts to the fit to a run folder."""

import platform
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from ambiscope.base.columns import CALLS
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.counts_file import save_counts
from ambiscope.base.errors import InputError
from ambiscope.base.metrics import write_multiqc
from ambiscope.base.progress import Progress
from ambiscope.base.run_folder import LEARNED_GENOTYPES, Run, new_folder, write_run
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Summary
from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.correction.outputs import write_corrected
from ambiscope.core.gather import Gathered, gather
from ambiscope.core.learned_genotypes import write_learned
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.report.assemble import ModelFit


def run(
    inputs: Inputs,
    settings: Settings,
    out: Path,
    threads: int,
    progress: Progress,
    counted: dict[Modality, Counts] | None = None,
) -> Run:
    """`counted` stands in for reading the BAMs, where workers have counted them in parts."""
    with new_folder(out) as folder, ThreadPoolExecutor(1) as writer:
        found = gather(inputs, settings, threads, progress, counted)
        counts = found.counts
        saving = writer.submit(save_counts, found.stored, folder)  # while a core is idle
        if threads == 1:
            saving.result()
        try:
            fit = fit_model(
                counts, found.genotypes, settings, found.tested, found.cell_types, threads, progress
            )
        except InputError as error:  # the model knows only counts, not where they came from
            source = inputs.counts or next(iter(paths_by_role(inputs).values()))[0]
            raise error.about(source) from None
        if fit.estimates.features:
            write_corrected(counts, fit, folder, threads, progress)
        progress("Writing results", 0)
        saving.result()
        if fit.estimates.alleles:
            write_learned(fit.estimates.alleles, folder / LEARNED_GENOTYPES, found.sure_snps)
        summary = _summary(inputs, settings, found, fit)
        write_run(folder, fit.droplets, fit.donors, summary)
        write_multiqc(folder, out, fit.droplets, summary)
        progress("Writing results", 1)
    return Run(out)


def _summary(inputs: Inputs, settings: Settings, found: Gathered, fit: ModelFit) -> Summary:
    versions = {name: version(name) for name in ("ambiscope", "numba", "numpy", "pysam")}
    return Summary(
        versions=versions | {"python": platform.python_version()},
        # Without their folders, which a shared report should not give away.
        inputs={role: [p.name for p in paths] for role, paths in paths_by_role(inputs).items()},
        settings=settings,
        n_barcodes=len(found.counts.barcodes),
        calls={call: (fit.droplets["call"] == call).sum() for call in CALLS},
        sites=found.funnel | fit.sites,
        fitted=fit.fitted,
        checks=found.checks,
        alerts=[check for check in found.checks if check.level == "warning"] + fit.alerts,
    )
