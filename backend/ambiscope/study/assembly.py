"""From finished runs to a study: the audit, consensus peaks and shared clusters."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from ambiscope.base.corrected import open_corrected
from ambiscope.base.counts_file import load_counts
from ambiscope.base.errors import InputError
from ambiscope.base.metrics import outliers, run_metrics
from ambiscope.base.profiles import load_profiles
from ambiscope.base.progress import Progress, silent
from ambiscope.base.run_folder import Run
from ambiscope.base.study_folder import (
    DROPLETS,
    STUDY_SUMMARY,
    LibraryRecord,
    StudySummary,
    run_digest,
)
from ambiscope.base.user_files.donor_table import DonorTable
from ambiscope.qc.exports.tables import unique_file_names
from ambiscope.qc.exports.writing import replacing
from ambiscope.qc.study.columns import save_columns
from ambiscope.qc.study.reader import Study
from ambiscope.study.alerts import genes_not_placed, study_alerts
from ambiscope.study.audit import audit
from ambiscope.study.clusters import share_clusters
from ambiscope.study.gene_starts import write_gene_starts
from ambiscope.study.members import Member, as_problem
from ambiscope.study.naming import name_people, renamed
from ambiscope.study.peaks import share_peaks

__all__ = ["Member", "assemble"]


def assemble(
    members: Sequence[Member],
    folder: Path,
    donor_table: DonorTable | None = None,
    threads: int = 1,
    progress: Progress = silent,
) -> None:
    """Write what `Study` reads. No cutoff enters it, and the runs are left as they are."""
    records = _records(members, progress)
    finished = [(m, r) for m, r in zip(members, records, strict=True) if not r.problem]
    if not finished:
        raise _none_finished(records[0])
    runs = {member.name: member.run for member, _ in finished if member.run}
    summary = StudySummary(
        version=version("ambiscope"),
        libraries=records,
        identities=[],
        donor_table=donor_table or DonorTable(),
    )
    people = name_people([member for member, _ in finished], threads, progress)
    for (_, record), found in zip(
        finished, outliers([r.metrics for _, r in finished]), strict=True
    ):
        own = people[record.name]
        record.outliers, record.donors, record.only_donor = found, own.names, own.only_donor
        record.samples = own.samples

    summary.unnamed = sorted({name for own in people.values() for name in own.unnamed})

    folder.mkdir(parents=True, exist_ok=True)
    (folder / STUDY_SUMMARY).unlink(missing_ok=True)
    if (folder / DROPLETS).exists():
        shutil.rmtree(folder / DROPLETS)

    def tables() -> Iterator[pd.DataFrame]:
        for number, (name, run) in enumerate(runs.items()):
            progress("Joining the tables", number / len(runs))
            yield renamed(Run(run).droplets, people[name])

    save_columns(folder, tables())
    summary.alerts += share_peaks(finished, folder, threads, progress)
    try:
        write_gene_starts([member for member, _ in finished], folder)
    except InputError as error:
        summary.alerts.append(genes_not_placed(as_problem(error)))
    study = Study(folder, runs, summary=summary)
    summary.identities = audit(study, people, progress)
    summary.clusters_from = share_clusters(study, threads, progress)
    summary.alerts = [*study_alerts(study, runs), *summary.alerts]
    with replacing(folder / STUDY_SUMMARY) as partial:
        partial.write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")


def _records(members: Sequence[Member], progress: Progress) -> list[LibraryRecord]:
    records: list[LibraryRecord] = []
    for member, folder in zip(members, unique_file_names(m.name for m in members), strict=True):
        progress("Reading the libraries", len(records) / len(members))
        try:
            record = _record(member, folder)
            if twin := next((r for r in records if r.mark and r.mark == record.mark), None):
                cause = f"Its results are those of {twin.name}, so its cells would count twice."
                raise InputError("library_repeated", None, cause, "Check its files in the sheet.")
        except InputError as error:
            record = _record(replace(member, run=None, problem=as_problem(error)), folder)
        records.append(record)
    return records


def _record(member: Member, folder: str) -> LibraryRecord:
    if not member.run:
        return LibraryRecord(name=member.name, folder=folder, problem=member.problem)
    run = Run(member.run)
    corrected = load_profiles(member.run)
    if corrected:  # so that damage costs this library, and not the study
        load_counts(member.run, mapped=True)
        with open_corrected(member.run):
            pass
    table = run.droplets.astype(dict.fromkeys(run.droplets.select_dtypes("Int64"), float))
    if run.donors.empty and run.summary.format == 1:
        table = table.drop(columns="p_doublet")  # written as 0, though nothing was tested
    return LibraryRecord(
        name=member.name,
        folder=folder,
        mark=run_digest(member.run),
        droplets=len(table),
        covariates=dict(member.covariates),
        metrics=run_metrics({name: table[name].to_numpy() for name in table.columns}),
        alerts=list(dict.fromkeys(alert.code for alert in run.summary.alerts)),
        modalities=list(corrected),
    )


def _none_finished(first: LibraryRecord) -> InputError:
    assert first.problem is not None
    told = first.problem.worded("python")  # which names a setting as the sheet heads it
    where = f"{told.file}: " if told.file else ""
    cause = f"No library could be run. The first, {first.name}, says: {where}{told.message}"
    return InputError("no_libraries", None, cause, told.remedy)
