"""What a study should warn of. Each library's own alerts stay with its run."""

from collections.abc import Iterator, Mapping
from itertools import compress
from pathlib import Path

from ambiscope.base.metrics import METRICS
from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Run
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.donors import some
from ambiscope.qc.study.counts import StudyAntibodies, StudyCounts
from ambiscope.qc.study.reader import Study

_SHARED_GENES = 0.8  # of a library's genes, that all the others should list too


def study_alerts(study: Study, runs: Mapping[str, Path]) -> Iterator[Finding]:
    summary = study.summary
    if failed := [record.name for record in summary.libraries if record.problem]:
        yield Finding(
            code="libraries_failed",
            message=f"These libraries are left out: {some(failed)}.",
            cause="They could not be run or read.",
            remedy="Mend what the table of libraries names, and run the study again.",
        )
    wrong = [row for row in summary.identities if row.verdict not in (None, "as expected")]
    if wrong:
        kinds = [row.outcome for row in wrong]
        counts = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
        where = some(list(dict.fromkeys(row.library for row in wrong)))
        yield Finding(
            code="identities_differ",
            message=f"Donors are not as expected in {where}: {counts}.",
            cause="Samples were swapped, lost or mislabelled. Cells go by whose alleles they have.",
            remedy="Read the table of identities, and leave out donors whose label is in doubt.",
        )
    if odd := [record for record in summary.libraries if record.outliers]:
        told = [f"{r.name} ({METRICS[r.outliers[0]].title})" for r in odd]
        yield Finding(
            code="outlying_libraries",
            message=f"These libraries stand apart from the others: {some(told)}.",
            remedy="Open their runs, and make an exception to the cutoffs or leave them out.",
        )
    if table := summary.donor_table.rows and summary.donor_table:
        rows = table.of(study.donor.names)
        if lacking := [name for name in study.donor.names if name not in rows]:
            yield Finding(
                code="donors_without_row",
                message=f"The donor table has no row for {some(lacking)}.",
                cause="Their covariates are blank, and their sex is not checked.",
                remedy="Add them as the VCF spells them, or leave them out if they are strangers.",
            )
    yield from _of_counts(study)
    yield from _of_antibodies(study)
    typed = [name for name, run in runs.items() if Run(run).summary.inputs.get("cell_types")]
    if 0 < len(typed) < len(runs):
        yield Finding(
            code="cell_types_unused",
            message=f"Only {some(typed)} came with cell types, so clusters were found instead.",
            remedy="Give cell types for every library, or one table for the study at the export.",
        )


def genes_not_placed(problem: Finding) -> Finding:
    return Finding(
        code="genes_not_placed",
        message="The sheet's GTF could not be read, so the genes have no files for tensorQTL.",
        cause=f"{problem.file}: {problem.message}",
        remedy=problem.remedy,
    )


def _of_antibodies(study: Study) -> Iterator[Finding]:
    if not (libraries := study.with_antibodies):
        return
    soups = {name: study.libraries[name].run.summary.fitted.antibody_soup for name in libraries}
    if raw := [name for name, soup in soups.items() if not soup]:
        yield Finding(
            code="no_antibody_soup",
            message=f"The antibodies of {some(raw)} are raw in both layers of the h5mu.",
            cause="Too few empty droplets have antibody counts there.",
            remedy="Give the raw counts, with their empty droplets.",
        )
    antibodies = StudyAntibodies(study)
    if partial := list(compress(antibodies.names, antibodies.n_libraries < len(libraries))):
        yield Finding(
            code="antibodies_differ",
            message=f"Only some of the libraries with antibodies list {some(partial)}.",
            cause="Their panels differ, or spell them otherwise. An antibody that a library does "
            "not list counts as zero there.",
            remedy="Keep the antibodies whose n_libraries is highest.",
        )


def _of_counts(study: Study) -> Iterator[Finding]:
    for m in study.counted:
        if lacking := [
            name for name, record in study.records.items() if m not in record.modalities
        ]:
            yield Finding(
                code="libraries_without_counts",
                message=f"The study has no counts in {TRAITS[m].features} for {some(lacking)}.",
                cause=f"Their cells are left out of the {TRAITS[m].label} object and pseudobulk.",
                remedy="If they have such reads, name these and the features in the sheet.",
            )
    if "rna" in study.counted:
        genes = StudyCounts(study, "rna")
        shared = (genes.n_libraries == len(genes.libraries)).sum()
        usual = genes.n_libraries.sum() / len(genes.libraries)
        if shared < _SHARED_GENES * usual:
            yield Finding(
                code="genes_differ",
                message=f"The libraries list {usual:,.0f} genes each, and {shared:,} in common.",
                cause="They were counted with different annotations, or are shallow. A gene that a "
                "library does not list counts as zero there.",
                remedy="Give all of them one GTF, or keep the genes whose n_libraries is highest.",
            )
