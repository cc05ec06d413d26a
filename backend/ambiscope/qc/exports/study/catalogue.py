"""Every file that can be taken from a study. Writers are imported when used, as anndata is slow."""

import re
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from ambiscope.base.counts import Modality
from ambiscope.base.metrics import MULTIQC, multiqc_table
from ambiscope.qc.exports.catalogue import ExportOf, chosen_export
from ambiscope.qc.exports.study import tables
from ambiscope.qc.exports.study.prose import study_methods
from ambiscope.qc.exports.study.source import StudySource
from ambiscope.qc.study.reader import Study

__all__ = ["StudyExport", "StudySource", "offered_study_exports", "write_study_export"]

StudyExport = ExportOf[StudySource, Study]
_Writer = Callable[[StudySource, Path], object]


def _text(make: Callable[[StudySource], str]) -> _Writer:
    return lambda source, path: path.write_text(make(source).rstrip() + "\n", "utf-8")


def _cells(source: StudySource, path: Path) -> None:
    from ambiscope.qc.exports.study.objects import write_cells

    write_cells(source, path)


def _modalities(source: StudySource, path: Path) -> None:
    from ambiscope.qc.exports.study.objects import write_modalities

    write_modalities(source, path)


def _pseudobulk(modality: Modality | None) -> _Writer:
    def write(source: StudySource, path: Path) -> None:
        from ambiscope.qc.exports.study.pseudobulk import write_pseudobulk

        write_pseudobulk(source, path, modality or source.selection.study.counted[0])

    return write


def _pseudobulk_tables(source: StudySource, path: Path) -> None:
    from ambiscope.qc.exports.study.pseudobulk_tables import write_pseudobulk_zip

    write_pseudobulk_zip(source, path)


def _seurat_script(source: StudySource) -> str:
    script = files(__package__).joinpath("load_seurat.R").read_text("utf-8")
    return re.sub(r"cells\.h5(ad|mu)", lambda file: source.locate(file[0]), script)


def _report(source: StudySource) -> str:
    from ambiscope.qc.exports.study.report import study_report

    return study_report(source.selection, source.name)


def _multiqc(source: StudySource) -> str:
    records = source.selection.study.records
    return multiqc_table({name: (r.metrics, r.alerts) for name, r in records.items()})


def _has_counts(study: Study) -> bool:
    return bool(study.counted)


def _is_multiome(study: Study) -> bool:
    return len(study.counted) > 1


STUDY_EXPORTS = (
    StudyExport(
        "barcodes.zip",
        "Barcodes",
        "One list per library",
        "The kept barcodes as plain lists, in a zip archive.",
        tables.write_barcode_lists,
        heavy=True,
    ),
    StudyExport(
        "libraries.tsv",
        "Tables and counts",
        "Libraries",
        "Each library's metrics and alerts, with outliers marked.",
        tables.write_libraries,
    ),
    StudyExport(
        "identities.tsv",
        "Tables and counts",
        "Identities",
        "Who was expected in each library, who was found, and the evidence.",
        tables.write_identities,
    ),
    StudyExport(
        "droplets.csv",
        "Tables and counts",
        "Droplet table",
        "Every tested droplet of every library, whether it is kept, and why not.",
        tables.write_droplets,
        heavy=True,
    ),
    StudyExport(
        "cells.h5ad",
        "Tables and counts",
        "Cells (h5ad)",
        "All kept cells: raw counts, corrected ones as a layer, donors, clusters and QC as obs.",
        _cells,
        _has_counts,
        heavy=True,
    ),
    StudyExport(
        "cells.h5mu",
        "Tables and counts",
        "Cells (h5mu)",
        "All kept cells with their genes, peaks and antibodies as modalities, for muon.",
        _modalities,
        lambda study: _is_multiome(study) or study.with_antibodies,
        heavy=True,
    ),
    StudyExport(
        "pseudobulk.h5ad",
        "Tables and counts",
        "Pseudobulk (h5ad)",
        "Raw and corrected sums by donor and cluster, with cell numbers and mean ρ.",
        _pseudobulk(None),
        _has_counts,
        heavy=True,
    ),
    StudyExport(
        "pseudobulk_atac.h5ad",
        "Tables and counts",
        "Pseudobulk of peaks (h5ad)",
        "The same for peaks.",
        _pseudobulk("atac"),
        _is_multiome,
        heavy=True,
    ),
    StudyExport(
        "pseudobulk.zip",
        "Tables and counts",
        "Pseudobulk (TSV)",
        "Tables for each cluster, for DESeq2, edgeR and tensorQTL.",
        _pseudobulk_tables,
        _has_counts,
        heavy=True,
    ),
    StudyExport(
        "report.html",
        "For the record",
        "Report",
        "The audit, tables and figures at these cutoffs, in one file that opens offline.",
        _text(_report),
        heavy=True,
    ),
    StudyExport(
        MULTIQC,
        "For the record",
        "MultiQC",
        "A row of metrics for each library, under its name in the study.",
        _text(_multiqc),
    ),
    StudyExport(
        "cutoffs.json",
        "For the record",
        "Cutoffs",
        "With their exceptions, for the command line.",
        _text(lambda source: source.selection.keyed.model_dump_json(indent=2)),
    ),
    StudyExport(
        "methods.txt",
        "For the record",
        "Methods",
        "A paragraph to edit.",
        _text(lambda source: study_methods(source.selection)),
    ),
    StudyExport(
        "load_seurat.R",
        "For the record",
        "Seurat",
        "Loads the cells as a Seurat object. Download cells.h5ad or cells.h5mu too.",
        _text(_seurat_script),
        _has_counts,
    ),
)


def offered_study_exports(study: Study) -> dict[str, StudyExport]:
    return {export.file: export for export in STUDY_EXPORTS if export.offered(study)}


def write_study_export(file: str, source: StudySource, path: Path) -> None:
    chosen_export(file, offered_study_exports(source.selection.study), "study").write(source, path)
