"""Every file that can be taken away: its name, what it is for, and how it is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, Literal, TypeVar

from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress, silent
from ambiscope.qc.blocks import has_corrected
from ambiscope.qc.colouring import map_table
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.exports import prose, scripts, tables
from ambiscope.qc.figures.board import Board
from ambiscope.qc.markers import marker_table
from ambiscope.qc.selection import Selection

Group = Literal["Barcodes", "Tables and counts", "For the record"]


@dataclass(frozen=True)
class Source:
    board: Board
    selection: Selection
    name: str
    locate: scripts.Locate
    progress: Progress = silent


Writer = Callable[[Source, Path], object]
From = TypeVar("From")
Of = TypeVar("Of")


@dataclass(frozen=True)
class ExportOf(Generic[From, Of]):
    """Of a run or of a study."""

    file: str
    group: Group
    label: str
    help: str
    write: Callable[[From, Path], object]
    offered: Callable[[Of], object] = lambda _: True
    heavy: bool = False  # it can take seconds or much memory, so the server leaves it to a worker


Export = ExportOf[Source, Droplets]


def _of_selection(write: Callable[[Selection, Path], None]) -> Writer:
    return lambda source, path: write(source.selection, path)


def _text(make: Callable[[Selection], str]) -> Writer:
    return lambda source, path: path.write_text(make(source.selection).rstrip() + "\n", "utf-8")


def _script(make: Callable[[Droplets, scripts.Locate], str]) -> Writer:
    return lambda source, path: path.write_text(make(source.board.droplets, source.locate), "utf-8")


def _h5ad(source: Source, path: Path) -> None:
    from ambiscope.qc.exports.h5ad import write_h5ad  # anndata takes a second to import

    write_h5ad(source.selection, path, source.progress)


def _report(source: Source, path: Path) -> None:
    from ambiscope.qc.exports.report import report  # as does plotly

    path.write_text(report(source.board, source.selection, source.name), "utf-8")


EXPORTS = (
    Export(
        "barcodes.txt",
        "Barcodes",
        "Plain list",
        "One a line, for subset-bam, sinto and cellsnp-lite.",
        _of_selection(tables.write_barcodes),
    ),
    Export(
        "barcodes.csv",
        "Barcodes",
        "Barcode CSV",
        "For cellranger reanalyze and Loupe.",
        _of_selection(tables.write_barcode_csv),
    ),
    Export(
        "barcodes_by_donor.zip",
        "Barcodes",
        "One list per donor",
        "Plain lists in a zip archive.",
        _of_selection(partial(tables.write_lists, by="donor")),
        lambda droplets: droplets.donor.names,
    ),
    Export(
        "barcodes_by_sample.zip",
        "Barcodes",
        "One list per sample",
        "The same, by hashtags.",
        _of_selection(partial(tables.write_lists, by="sample")),
        lambda droplets: droplets.has("sample"),
    ),
    Export(
        "droplets.csv",
        "Tables and counts",
        "Droplet table",
        "Every tested droplet, whether it is kept, and why not.",
        lambda source, path: tables.write_droplets(source.selection, path, source.progress),
        heavy=True,
    ),
    Export(
        "filtered.h5ad",
        "Tables and counts",
        "Filtered h5ad",
        "The kept droplets' raw counts, with the corrected ones as a layer and the table as obs.",
        _h5ad,
        lambda droplets: droplets.features or droplets.has("n_adt"),
        heavy=True,
    ),
    Export(
        "map.csv",
        "Tables and counts",
        "Map",
        "The coordinates of every droplet on the map, for Seurat, scanpy and Loupe.",
        lambda source, path: tables.write_csv(map_table(source.board.droplets), path),
        lambda droplets: droplets.maps,
    ),
    Export(
        "markers.csv",
        "Tables and counts",
        "Markers",
        "Each cluster's or cell type's 50 best, with their counts before and after correction.",
        lambda source, path: tables.write_csv(marker_table(source.board.droplets), path),
        lambda droplets: droplets.cell_type.names and has_corrected(droplets),
    ),
    Export(
        "report.html",
        "For the record",
        "Report",
        "All figures at these cutoffs, in one file that opens offline.",
        _report,
        heavy=True,
    ),
    Export(
        "cutoffs.json",
        "For the record",
        "Cutoffs",
        "For other runs, here or on the command line.",
        _text(lambda selection: selection.exported.model_dump_json(indent=2)),
    ),
    Export(
        "methods.txt", "For the record", "Methods", "A paragraph to edit.", _text(prose.methods)
    ),
    Export(
        "load_scanpy.py",
        "For the record",
        "scanpy",
        "Loads the kept droplets as an AnnData. Download the files that it names too.",
        _script(scripts.scanpy_script),
    ),
    Export(
        "load_seurat.R",
        "For the record",
        "Seurat",
        "Loads the kept droplets as a Seurat object. Download the files that it names too.",
        _script(scripts.seurat_script),
    ),
)


def offered_exports(droplets: Droplets) -> dict[str, Export]:
    return {export.file: export for export in EXPORTS if export.offered(droplets)}


def chosen_export(
    file: str, offered: Mapping[str, ExportOf[From, Of]], noun: str
) -> ExportOf[From, Of]:
    if file not in offered:
        cause = f"This {noun} has no export {file!r}."
        raise InputError("unknown_name", None, cause, f"Choose from {', '.join(offered)}.")
    return offered[file]


def write_export(file: str, source: Source, path: Path) -> None:
    chosen_export(file, offered_exports(source.selection.droplets), "run").write(source, path)
