"""The dashboard for scripts and notebooks."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.progress import Progress, silent
from ambiscope.base.run_folder import Run
from ambiscope.base.settings import validated
from ambiscope.base.verification import load_verification
from ambiscope.qc.annotations import TableKind, annotations_of, read_labels
from ambiscope.qc.colouring import colour_by, colour_by_feature, coloured, map_of
from ambiscope.qc.cutoffs import MOST_CORNERS, Cutoffs, read_cutoffs
from ambiscope.qc.differential.design import Contrast, Curve, GroupedBy
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.exports.catalogue import Source, offered_exports, write_export
from ambiscope.qc.exports.writing import replacing
from ambiscope.qc.figures.board import Board
from ambiscope.qc.figures.cell_map import map_frame
from ambiscope.qc.figures.differential import curve_frame
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.figures.soup import feature_frame
from ambiscope.qc.figures.verification import verification_frames
from ambiscope.qc.lassos import Lasso
from ambiscope.qc.listing import droplet_table
from ambiscope.qc.markers import marker_table
from ambiscope.qc.matching import matched_groups, middle_rho
from ambiscope.qc.naming import renamed_clusters
from ambiscope.qc.rosters import keyed
from ambiscope.qc.selection import Selection, lacks_map
from ambiscope.qc.suggestion import Suggestion, suggestions
from ambiscope.qc.tally import Tally, tally

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

File = str | os.PathLike[str]


def _named(droplets: Droplets, names: Mapping[str, str]) -> Droplets:
    table = renamed_clusters(droplets, names)
    types = annotations_of(droplets.run, [table] if table else []).cell_types
    return Droplets(droplets.run, replace(droplets.annotations, cell_types=types))


class Review:
    """A run under one set of cutoffs.

    >>> review = Review("pool1").cut(max_rho_rna=0.3)
    >>> review.barcodes, review.figure("rho_rna")
    """

    def __init__(
        self,
        run: Run | File,
        cutoffs: Cutoffs | File | None = None,
        *,
        cell_types: File | None = None,
        cluster_names: Mapping[str, str] | None = None,
        conditions: File | None = None,
        coordinates: File | None = None,
        other_calls: Iterable[File] = (),
    ) -> None:
        self.run = run if isinstance(run, Run) else Run(run)
        files: list[tuple[TableKind, File | None]] = [
            ("cell_types", cell_types),
            ("conditions", conditions),
            ("coordinates", coordinates),
            *(("calls", file) for file in other_calls),
        ]
        tables = [read_labels(kind, Path(f), Path(f).name, self.run) for kind, f in files if f]
        droplets = Droplets(self.run, annotations_of(self.run, tables))
        self._board = Board(_named(droplets, cluster_names) if cluster_names else droplets)
        if isinstance(cutoffs, str | os.PathLike):
            cutoffs = read_cutoffs(Path(cutoffs), Cutoffs)
        self._selection = self._select(cutoffs or Cutoffs())

    def _select(self, cutoffs: Cutoffs) -> Selection:
        selection = Selection(self._board.droplets, cutoffs)
        for group in selection.unmatched:
            if group.of_another_run:
                continue  # the tally warns of it
            noun, remedy = "donor", "Check the name in donors.tsv."
            if group.exclusion in ("exclude_captures", "exclude_samples"):
                noun = "capture" if group.exclusion == "exclude_captures" else "sample"
                remedy = f"Check the name in the column {noun} of droplets.tsv."
            if group.exclusion == "exclude_cell_types":
                noun = "cell type"
                remedy = (
                    f"Give the table that the cutoffs were made with as {option('cell_types')}."
                )
            cause = f"The cutoffs leave out the {noun} {group.name!r}, which this run lacks."
            raise InputError("unknown_name", self.run.folder, cause, remedy)
        if lacks_map(cutoffs, selection.droplets):
            cause = "A lasso was drawn on a map that this run does not have."
            remedy = "Use the dashboard's cutoffs.json, or give the coordinates it was drawn on."
            raise InputError("no_map", self.run.folder, cause, remedy)
        return selection

    def cut(self, **changes: Any) -> "Review":
        """The same run with some fields of `Cutoffs` changed."""
        if unknown := changes.keys() - Cutoffs.model_fields.keys():
            raise TypeError(f"{min(unknown)} is not one of {', '.join(Cutoffs.model_fields)}")
        changed = copy.copy(self)
        cutoffs = validated(Cutoffs, dict(self._selection.asked) | changes)
        changed._selection = self._select(cutoffs)
        return changed

    @property
    def selection(self) -> Selection:
        return self._selection

    @property
    def cutoffs(self) -> Cutoffs:
        return self._selection.cutoffs

    @property
    def barcodes(self) -> list[str]:
        """The kept barcodes, in the order of droplets.tsv."""
        return self._selection.barcodes

    @property
    def table(self) -> pd.DataFrame:
        """The droplet table, with the columns `kept` and `reason`."""
        return droplet_table(self._selection)

    @property
    def tally(self) -> Tally:
        return tally(self._selection)

    @property
    def suggestions(self) -> list[Suggestion]:
        return suggestions(self._board.droplets, self.cutoffs.bound)

    def figure(self, name: str) -> "Figure":
        return as_figure(self._board.panel(name, self.cutoffs.bound).figure(self._selection))

    def figures(self) -> "dict[str, Figure]":
        """Every figure of the dashboard, by name."""
        panels = self._board.panels(self.cutoffs.bound)
        return {panel.frame.id: as_figure(panel.figure(self._selection)) for panel in panels}

    def verification_figures(self) -> "dict[str, Figure]":
        """Those of the checks that `ambiscope.verify` has made, by name."""
        found = load_verification(self.run)
        frames = verification_frames(found) if found else []
        return {frame.id: as_figure(frame) for frame in frames}

    def feature(self, name: str) -> "Figure":
        """One gene or peak by cell type: observed, expected from the soup, and corrected."""
        return as_figure(feature_frame(self._board.soup.feature(name), self._selection))

    def map(self, by: str = "cluster", *, feature: str | None = None) -> "Figure":
        """The map, coloured by a column, or by a gene's or peak's raw and corrected counts."""
        droplets = self._board.droplets
        if feature:
            colouring = colour_by_feature(droplets, self._board.soup.feature(feature))
        else:
            colouring = colour_by(droplets, by)
        shown = coloured(self._selection, "" if feature else by)
        return as_figure(map_frame("map", map_of(droplets), colouring, shown))

    def lasso(self, corners: Sequence[Sequence[float]], *, keep: bool = False) -> "Review":
        """Drop the droplets inside a polygon on the map, or keep only those."""
        droplets, outline = self._board.droplets, np.asarray(corners, float)
        is_polygon = outline.ndim == 2 and outline.shape[1] == 2 and np.isfinite(outline).all()
        if not is_polygon or not 3 <= len(outline) <= MOST_CORNERS:
            raise ValueError(f"give 3 to {MOST_CORNERS} corners, each as (x, y)")
        cells = map_of(droplets)
        on_grid = tuple(cells.on_grid(outline).ravel().tolist())
        lasso = Lasso(keep, droplets.barcode_mark, cells.mark, on_grid)
        return self.cut(lassos=[*self._selection.asked.lassos, str(lasso)])

    @property
    def markers(self) -> pd.DataFrame:
        """Each cluster's or cell type's best, with their counts before and after correction."""
        return marker_table(self._board.droplets)

    def name_clusters(self, names: Mapping[str, str]) -> "Review":
        """The same run with some clusters named. Those of one name are merged."""
        droplets, changed = self._board.droplets, copy.copy(self)
        changed._board = Board(_named(droplets, names))
        changed._selection = changed._select(keyed(self._selection.asked, droplets))
        return changed

    def differential(
        self,
        by: GroupedBy,
        first: list[str],
        second: list[str],
        *,
        within: str | None = None,
        modality: Modality = "rna",
    ) -> "tuple[Curve, Figure]":
        """Differential genes or peaks between two groups, at a range of ambient cutoffs."""
        from ambiscope.qc.differential.curve import differential_curve

        contrast = Contrast(
            by=by,
            first=first,
            second=second,
            within=within,
            modality=modality,
            cutoffs=self.cutoffs,
        )
        curve = differential_curve(self._board.droplets, contrast)
        return curve, as_figure(curve_frame(curve))

    def matched_groups(self, threshold: float | None = None) -> pd.DataFrame:
        """Kept singlets below and above the threshold, paired by cell type and depth."""
        if threshold is None:
            threshold = middle_rho(self._board.droplets)
        return matched_groups(self._selection, threshold)

    def anndata(self) -> Any:
        """The kept droplets' counts."""
        from ambiscope.qc.exports.h5ad import to_anndata

        return to_anndata(self._selection)

    @property
    def exports(self) -> dict[str, str]:
        """What `export` can write, each with a line on what it is."""
        return {file: each.help for file, each in offered_exports(self._board.droplets).items()}

    def export(self, name: str, path: File | None = None, progress: Progress = silent) -> Path:
        """Write one of the dashboard's downloads, such as "barcodes.csv" or "report.html"."""
        folder = self.run.folder.resolve()

        def locate(file: str) -> str:
            return str(folder / file) if (folder / file).exists() else file

        source = Source(self._board, self._selection, folder.name, locate, progress)
        with replacing(Path(path or name)) as partial:
            write_export(name, source, partial)
        return Path(path or name)


def as_figure(frame: Frame) -> "Figure":
    from plotly.graph_objects import Figure

    return Figure(frame.titled())
