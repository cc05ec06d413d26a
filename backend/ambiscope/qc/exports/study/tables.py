"""A study's tables and lists of barcodes."""

import zipfile
from pathlib import Path

import pandas as pd

from ambiscope.qc.exports.study.source import StudySource
from ambiscope.qc.exports.tables import lines, write_csv
from ambiscope.qc.study.tables import identity_table, library_droplets, library_table


def _write_tsv(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, path, separator="\t")


def write_libraries(source: StudySource, path: Path) -> None:
    _write_tsv(library_table(source.selection), path)


def write_identities(source: StudySource, path: Path) -> None:
    _write_tsv(identity_table(source.selection.study), path)


def write_droplets(source: StudySource, path: Path) -> None:
    parts = source.selection.parts
    for number, library in enumerate(parts):
        source.progress("Writing the table", number / len(parts))
        write_csv(library_droplets(source.selection, library), path, append=number > 0)


def write_barcode_lists(source: StudySource, path: Path) -> None:
    records = source.selection.study.records
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for library, part in source.selection.parts.items():
            archive.writestr(f"{records[library].folder}.txt", lines(part.barcodes))
