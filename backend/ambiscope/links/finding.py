"""From a run and its cutoffs to a table of gene-peak pairs."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from threadpoolctl import threadpool_limits

from ambiscope.base.arrays import F64, I64
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.progress import Progress
from ambiscope.core.inputs.annotations.intervals import Intervals, read_gtf
from ambiscope.core.inputs.annotations.places import feature_places, starts_in_gtf
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.links.matched_peaks import against_matched_peaks, gc_shares
from ambiscope.core.links.pairs import REACH, Measured, Pairs, Report, distances
from ambiscope.core.links.within_clusters import within_clusters
from ambiscope.core.model.params import FEW
from ambiscope.links.reading import CountReader
from ambiscope.qc.exports.tables import write_csv
from ambiscope.qc.figures.links import distance_frame, found_frame
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.link_settings import LINK_FDR, Ambient, LinkSettings, LinkTally, require_multiome
from ambiscope.qc.matching import matched_groups, middle_rho
from ambiscope.qc.selection import Selection

_GENE_SHARE = 0.1  # of the nuclei, in which a gene must be seen. The ambimux paper's
_PEAK_NUCLEI = 10  # the same for a peak, in nuclei. Signac's
_FEWEST_NUCLEI = 2 * FEW
_STAGE = "Testing gene-peak pairs"


@dataclass(frozen=True)
class Links:
    table: pd.DataFrame  # a row for each tested pair
    tally: LinkTally

    @property
    def found(self) -> pd.DataFrame:
        """The pairs that are linked, the surest first."""
        return self.table[self.table["fdr"] <= LINK_FDR].sort_values("p", kind="stable")


def write_links(links: Links, file: Path | TextIO) -> None:
    write_csv(links.table.round({"r": 4}), file, separator="\t")


class LinkFinder:
    def __init__(
        self,
        selection: Selection,
        settings: LinkSettings,
        gtf: Path | None,
        reference: Path | None = None,
    ) -> None:
        self._selection, self._droplets = selection, selection.droplets
        self._settings, self._gtf, self._reference = settings, gtf, reference
        require_multiome(self._droplets)
        if reference and settings.method != "signac":
            cause = f"{option('reference')} serves only to match peaks."
            remedy = "Leave it out, or choose the method signac."
            raise InputError("bad_setting", None, cause, remedy)
        self._places = self._read_places()
        given = settings.threshold
        self._threshold = middle_rho(self._droplets) if given is None else given

    def _read_places(self) -> dict[Modality, Intervals]:
        """With the genes' contigs numbered as the peaks' are."""
        genes, peaks = (
            self._droplets.features["rna"],
            feature_places(self._droplets.features["atac"]),
        )
        if not peaks.contigs:
            cause = "The run's peaks are not named by their place, as in chr1:100-600."
            raise InputError("no_places", None, cause, "Run it with a BED file of peaks.")
        starts = starts_in_gtf(genes, read_gtf(self._gtf)) if self._gtf else feature_places(genes)
        contig = np.append(match_contigs(starts.contigs, peaks.contigs), -1)[starts.contig]
        if (contig < 0).all():
            cause = "The run does not say where its genes start."
            if self._gtf:
                cause = "It has none of the run's genes on a chromosome of the run's peaks."
            remedy = f"Give the GTF file that the reads were aligned with as {option('gtf')}."
            raise InputError("no_places", self._gtf, cause, remedy)
        self._is_placed = starts.contig >= 0
        return {"rna": replace(starts, contigs=peaks.contigs, contig=contig), "atac": peaks}

    def _rows(self, ambient: Ambient | None) -> I64:
        if ambient is None:
            return self._selection.rows
        groups = matched_groups(self._selection, self._threshold)
        barcodes = groups["barcode"][groups["ambient"] == ambient]
        return np.flatnonzero(self._droplets.frame["barcode"].isin(barcodes))

    def links(self, ambient: Ambient | None, progress: Progress) -> Links:
        """In the kept droplets, or in one of their matched groups."""
        progress(_STAGE, 0)
        rows, measured, chosen = self._measure(self._rows(ambient), ambient)
        genes, peaks = measured["rna"], measured["atac"]
        pairs = Pairs.of(genes.places, peaks.places)
        r, p = self._test(rows, genes, peaks, pairs, partial(progress, _STAGE))
        tested, decoys = (np.isfinite(p) & (pairs.is_decoy == side) for side in (False, True))
        if not tested.any():
            cause = f"In {len(rows):,} nuclei, no gene and peak within {REACH // 1000} kb of "
            cause += "each other can be tested."
            raise InputError("too_few_cells", None, cause, "Keep more nuclei, in fewer clusters.")
        gene, peak, fdr = pairs.gene[tested], pairs.peak[tested], false_discovery_control(p[tested])
        names = {m: np.array(self._droplets.features[m].names, object)[chosen[m]] for m in chosen}
        table = {
            "gene": names["rna"][gene],
            "peak": names["atac"][peak],
            "distance": distances(genes.places.take(gene), peaks.places.take(peak)),
            "r": r[tested],
            "p": p[tested],
            "fdr": fdr,
        }
        n_links = int((fdr <= LINK_FDR).sum())
        passing = p[decoys] <= LINK_FDR * max(n_links, 1) / len(fdr)
        tally = LinkTally(
            nuclei=len(rows),
            genes=len(np.unique(gene)),
            unplaced=int((~self._is_placed[chosen["rna"]]).sum()),
            pairs=len(fdr),
            links=n_links,
            by_chance=round(passing.mean() * len(fdr)) if len(passing) else None,
        )
        progress(_STAGE, 1)
        return Links(pd.DataFrame(table), tally)

    def _measure(
        self, rows: I64, ambient: Ambient | None
    ) -> tuple[I64, dict[Modality, Measured], dict[Modality, I64]]:
        """The nuclei that have both modalities, their counts, and the features that those are."""
        if len(rows) < _FEWEST_NUCLEI:
            cause = f"The matched groups have {len(rows)} nuclei each"
            cause = cause if ambient else f"{len(rows)} of the kept droplets can be tested"
            remedy = "Loosen the cutoffs" + (", or move the threshold." if ambient else ".")
            raise InputError(
                "too_few_cells", None, f"{cause}, and links need {_FEWEST_NUCLEI}.", remedy
            )
        corrected = self._settings.counts == "corrected"
        readers = {m: CountReader(self._droplets, m, corrected) for m in MODALITIES}
        surveys = {m: reader.survey(rows) for m, reader in readers.items()}
        if not (both := np.all([depth > 0 for depth, _ in surveys.values()], axis=0)).all():
            return self._measure(rows[both], ambient)
        least = {"rna": _GENE_SHARE * len(rows), "atac": _PEAK_NUCLEI}
        measured, chosen = {}, {}
        for m, (depth, seen) in surveys.items():
            places = self._places[m]
            order = np.lexsort((places.start, places.contig))
            usable = (seen >= least[m]) & ((places.contig >= 0) | (m == "rna"))
            chosen[m] = order[usable[order]]
            counts = readers[m].by_feature(rows, chosen[m], seen)
            measured[m] = Measured(counts, depth, places.take(chosen[m]))
        return rows, measured, chosen

    def _test(
        self, rows: I64, genes: Measured, peaks: Measured, pairs: Pairs, report: Report
    ) -> tuple[F64, F64]:
        if not len(pairs.gene):
            return np.zeros(0), np.zeros(0)
        droplets = self._droplets
        with threadpool_limits(1):  # or the sums would depend on the machine
            if self._settings.method == "signac":
                gc = gc_shares(peaks.places, self._reference) if self._reference else None
                return against_matched_peaks(genes, peaks, pairs, gc, report)
            cluster = np.unique(droplets.cell_type.code[rows], return_inverse=True)[1]
            groups = [droplets.donor.code[rows], droplets.capture.code[rows]]
            each = (droplets.values(droplets.rho_column(m))[rows] for m in MODALITIES)
            rho = [values for values in each if np.isfinite(values).any()]
            return within_clusters(genes, peaks, pairs, cluster, groups, rho, report)

    def frames(self, low: Links, high: Links) -> list[Frame]:
        groups: dict[Ambient, Links] = {"low": low, "high": high}
        return [
            found_frame({name: links.tally for name, links in groups.items()}, self._threshold),
            distance_frame({n: links.found["distance"].to_numpy() for n, links in groups.items()}),
        ]
