"""Study folders of any size, made without an audit or a clustering."""

from ambiscope.base.metrics import outliers, run_metrics
from ambiscope.base.run_folder import Run
from ambiscope.base.study_folder import (
    STUDY_SUMMARY,
    Identity,
    LibraryRecord,
    StudySummary,
    run_digest,
)
from ambiscope.base.user_files.donor_table import DonorTable
from ambiscope.qc.study.columns import save_columns
from ambiscope.qc.study.reader import Study


def _record(name, run):
    table = run.droplets.astype(dict.fromkeys(run.droplets.select_dtypes("Int64"), float))
    return LibraryRecord(
        name=name,
        folder=run.folder.name,
        mark=run_digest(run.folder),
        droplets=len(table),
        donors={donor: donor for donor in run.donors["donor"]},
        metrics=run_metrics({column: table[column].to_numpy() for column in table}),
        modalities=list(run.summary.fitted.modalities) * (run.folder / "counts").exists(),
    )


def make_study(folder, runs, conditions, mix_ups=()):
    """`runs` are folders by library, `conditions` are by donor, and `mix_ups` are identities."""
    opened = {name: Run(run) for name, run in runs.items()}
    records = [_record(name, run) for name, run in opened.items()]
    for record, found in zip(records, outliers([r.metrics for r in records]), strict=True):
        record.outliers = found
    odd = {(each.library, each.found) for each in mix_ups}
    fine = [
        Identity(library=record.name, expected=donor, found=donor, verdict="as expected")
        for record in records
        for donor in record.donors
        if (record.name, donor) not in odd
    ]
    rows = {donor: {"condition": condition} for donor, condition in conditions.items()}
    summary = StudySummary(
        version="0",
        libraries=records,
        identities=[*fine, *mix_ups],
        donor_table=DonorTable(columns=["condition"] * bool(rows), rows=rows),
    )
    folder.mkdir()
    save_columns(folder, (run.droplets for run in opened.values()))
    (folder / STUDY_SUMMARY).write_text(summary.model_dump_json())
    return Study(folder, runs)
