"""A whole run: files to checks to counts to the fit to a run folder."""

import platform
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ambiscope.base import spill
from ambiscope.base.arrays import Array
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.counts_file import save_counts
from ambiscope.base.errors import InputError
from ambiscope.base.metrics import write_multiqc
from ambiscope.base.profiles import Profiles
from ambiscope.base.progress import Progress
from ambiscope.base.run_folder import LEARNED_GENOTYPES, Run, new_folder, write_run
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Finding, Summary
from ambiscope.core.captures.correction import corrected_captures
from ambiscope.core.captures.joining import count_calls
from ambiscope.core.captures.labels import save_columns
from ambiscope.core.captures.naming import with_status
from ambiscope.core.captures.results import RunFit, fit_run
from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.correction.antibodies import without_antibody_soup, without_features
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.correction.outputs import CORRECTING, Correction, corrected_counts
from ambiscope.core.gather import Gathered, gather
from ambiscope.core.learned_genotypes import Learned, write_learned
from ambiscope.core.model.report.tables import Columns


def run(
    inputs: Inputs,
    settings: Settings,
    out: Path,
    threads: int,
    progress: Progress,
    counted: dict[Modality, Counts] | None = None,
) -> Run:
    """`counted` stands in for reading the BAMs, where workers have counted them in parts.

    It is used up, so that its memory is freed for the fit.
    """
    # Not into the new folder: on NFS an open file keeps a name there until it is closed.
    with (
        new_folder(out) as folder,
        spill.into(out.resolve().parent),
        ThreadPoolExecutor(1) as writer,
    ):
        found = gather(inputs, settings, threads, progress, counted)
        if counted:
            counted.clear()
        spill.trim()
        saving = writer.submit(save_counts, found.stored, folder)  # while a core is idle
        if threads == 1:
            saving.result()
        try:
            fit = fit_run(found, found.captures, inputs, settings, threads, progress)
        except InputError as error:  # the model knows only counts, not where they came from
            source = inputs.counts or next(iter(paths_by_role(inputs).values()))[0]
            raise error.about(source) from None
        _write_learned(found, fit, folder)
        fit = fit.without_alleles()
        spill.trim()
        correction = _correction(found, fit, threads, progress)
        saving.result()
        save_columns(found.columns, folder)
        droplets, donors, summary = fit.droplets, fit.donors, _summary(inputs, settings, found, fit)
        clustered = found.cell_types is None and correction and correction.profiles
        del found, fit  # the raw counts are most of a large run's memory
        spill.trim()
        if correction:
            clustering = partial(_clusters, droplets) if clustered else None
            droplets = droplets | correction.write(folder, threads, progress, clustering)
        progress("Writing results", 0)
        write_run(folder, droplets, donors, summary)
        write_multiqc(folder, out, droplets, summary)
        progress("Writing results", 1)
    return Run(out)


def _correction(
    found: Gathered, fit: RunFit, threads: int, progress: Progress
) -> Correction | None:
    counts = without_antibody_soup(found.counts, [(p.given.counts, p.fit) for p in fit.parts])
    has_features = any(part.fit.estimates.features for part in fit.parts)
    if not (has_features or fit.fitted.antibody_soup):
        return None
    progress(CORRECTING, 0)
    if not has_features:
        table, profiles = without_features(fit.droplets), dict[Modality, Profiles]()
    elif fit.captures:
        table, profiles = corrected_captures(counts, fit.parts, threads)
    else:
        table, profiles = corrected_counts(counts, fit.parts[0].fit, threads)
    return Correction.of(table, profiles, counts, fit.droplets["call"])


def _clusters(
    droplets: Columns, table: Labelled, profiles: dict[Modality, Profiles]
) -> tuple[Array, dict[Modality, Profiles]]:
    from ambiscope.core.cell_types.of_run import run_clusters  # slow, so on the clusters' thread

    return run_clusters(droplets, table, profiles)


def _write_learned(found: Gathered, fit: RunFit, folder: Path) -> None:
    if donors := with_status(fit.donors, "learned"):
        each = (Learned.of(part.fit, part.given.sure_snps, part.names) for part in fit.parts)
        path, were_found = folder / LEARNED_GENOTYPES, found.sure_snps is not None
        write_learned(path, donors, list(filter(None, each)), found.counts.sites, were_found)


def _summary(inputs: Inputs, settings: Settings, found: Gathered, fit: RunFit) -> Summary:
    versions = {name: version(name) for name in ("ambiscope", "numba", "numpy", "pysam")}
    return Summary(
        versions=versions | {"python": platform.python_version()},
        # Without their folders, which a shared report should not give away.
        inputs={role: [p.name for p in paths] for role, paths in paths_by_role(inputs).items()},
        settings=settings,
        n_barcodes=len(found.counts.barcodes),
        calls=count_calls(fit.droplets),
        sites=found.funnel | fit.sites,
        fitted=fit.fitted,
        captures=fit.captures,
        checks=found.checks + fit.checks,
        alerts=_alerts(found.checks, fit.alerts),
    )


def _alerts(checks: list[Finding], of_fit: list[Finding]) -> list[Finding]:
    """A check that found the matrix filtered has already said that no droplet is empty."""
    warnings = [check for check in checks if check.level == "warning"]
    filtered = any(check.code == "matrix_filtered" for check in warnings)
    return warnings + [a for a in of_fit if not (filtered and a.code == "no_empty_droplets")]
