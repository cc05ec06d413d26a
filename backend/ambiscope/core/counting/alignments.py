"""One modality's files, with all that their reads are looked up in."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I64, Array
from ambiscope.base.counts import MODALITIES, Modality, Sites
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting.chromatin import TssTrack, tss_track
from ambiscope.core.counting.rows import MITOCHONDRIAL
from ambiscope.core.counting.scan_state import (
    CONTIG_PLACES,
    GENES_FROM_TAGS,
    GENES_FROM_TRACK,
    PEAKS,
    STATE,
    UNSTRANDED,
    Lookup,
)
from ambiscope.core.counting.tags import BARCODE, slots_of_tags
from ambiscope.core.counting.tracks import Track, empty_track, gene_track, region_track
from ambiscope.core.inputs.alignments.bam_records import NOT_PRIMARY, SECONDARY
from ambiscope.core.inputs.alignments.inspection import (
    inspect_files,
    open_alignments,
)
from ambiscope.core.inputs.alignments.read_names import PLAIN, READ_NAMES
from ambiscope.core.inputs.annotations.intervals import Genes, Intervals, read_bed, read_gtf
from ambiscope.core.inputs.contigs import is_mitochondrial, is_oligo, match_contigs

FeatureLabels = tuple[tuple[str, ...], tuple[str, ...]]  # the features' ids and names


@dataclass(frozen=True)
class FileSetup:
    """What the kernel needs to scan one file. A scan changes its own copy of these."""

    state: Array
    lookup: Lookup


def open_modalities(
    inputs: Inputs, settings: CountSettings, partial: bool = False
) -> list["ModalityAlignments"]:
    read_genes = cache(read_gtf)  # RNA needs the genes, and ATAC their starts
    given = filter(inputs.alignments, MODALITIES)
    return [ModalityAlignments(m, inputs, settings, partial, read_genes) for m in given]


class ModalityAlignments:
    """Opening it inspects the files. Annotations are read when first needed."""

    def __init__(
        self,
        modality: Modality,
        inputs: Inputs,
        settings: CountSettings,
        partial: bool = False,
        read_genes: Callable[[Path], Genes] = read_gtf,
    ) -> None:
        self.modality = modality
        self._settings, self._read_genes = settings, read_genes
        self.files = [open_alignments(p, inputs.reference) for p in inputs.alignments(modality)]
        self.inspections = inspect_files(
            inputs, modality, settings, inputs.alignments() if partial else ()
        )
        self._traits = traits = TRAITS[modality]
        paths = dict(inputs)
        self._annotation_path: Path | None = paths[traits.features_role]
        self._exclusion_path: Path | None = (
            paths[traits.exclusions_role] if traits.exclusions_role else None
        )
        self._tss_path = None if traits.has_umis else inputs.gtf
        self.annotation_paths = [
            path for path in (self._annotation_path, self._exclusion_path, self._tss_path) if path
        ]
        self._tracks: dict[bool, Track] = {}
        self.contig_numbers = self._number_contigs()

    def files_overlap(self) -> bool:
        """Whether samples show the same barcodes on the same contigs, as lanes of a library do."""
        return any(
            a.barcodes & b.barcodes and a.sampled_contigs & b.sampled_contigs
            for a, b in combinations(self.inspections, 2)
        )

    def _number_contigs(self) -> list[I64]:
        """Each file's contigs as numbers that all files share."""
        known = list(self.files[0].header.contigs)
        numbers = [np.arange(len(known))]
        for file in self.files[1:]:
            names = file.header.contigs
            found = match_contigs(names, known).astype(np.int64)
            new = np.flatnonzero(found < 0)
            found[new] = len(known) + np.arange(len(new))
            known += [names[i] for i in new]
            numbers.append(found)
        return numbers

    @cached_property
    def annotation(self) -> Genes | Intervals | None:
        read = self._read_genes if self._traits.features == "genes" else read_bed
        return read(self._annotation_path) if self._annotation_path else None

    @cached_property
    def _exclusions(self) -> Intervals | None:
        return read_bed(self._exclusion_path) if self._exclusion_path else None

    @cached_property
    def _tss_genes(self) -> Genes | None:
        return self._read_genes(self._tss_path) if self._tss_path else None

    @cached_property
    def _tss(self) -> TssTrack:
        return tss_track(self._tss_genes)

    @property
    def has_tss(self) -> bool:
        return bool(self._tss.marks.any())

    @cached_property
    def labels(self) -> FeatureLabels | None:
        """None where the features, if there are any, are named by the reads."""
        if isinstance(self.annotation, Intervals):
            return (names := self.annotation.names()), names
        return (self.annotation.ids, self.annotation.names) if self.annotation else None

    def _track(self, stranded: bool) -> Track:
        if stranded not in self._tracks:
            found = self.annotation
            self._tracks[stranded] = (
                gene_track(found, stranded) if isinstance(found, Genes) else track_of_regions(found)
            )
        return self._tracks[stranded]

    def setup(self, index: int, sites: Sites, site_places: I64, strand: int) -> FileSetup:
        found, annotation = self.inspections[index], self.annotation
        has_umis = self._traits.has_umis
        umi_tag = found.umi_tag if has_umis else None
        rescues = has_umis and found.platform == "STARsolo"
        gene_tag = found.gene_tag if rescues or (has_umis and annotation is None) else None

        state = np.zeros(1, STATE)
        state["min_mapq"] = self._settings.min_mapq
        state["rescues"] = rescues
        state["never_rescued"] = _never_rescued(self.files[index].header.text)
        state["min_quality"] = self._settings.min_base_quality
        state["by_umi"] = umi_tag is not None
        state["zero_is_missing"] = found.platform == "BD Rhapsody"
        state["naming"], state["umi_in_name"] = found.naming, umi_tag == READ_NAMES
        state["enough_tags"] = 0 if has_umis else 1 | (found.naming == PLAIN) << BARCODE
        state["strand"] = strand
        if annotation is not None:
            state["features"] = GENES_FROM_TRACK if isinstance(annotation, Genes) else PEAKS
        elif gene_tag:
            state["features"] = GENES_FROM_TAGS

        contigs = np.zeros(len(found.contigs), CONTIG_PLACES)
        contigs["shared"] = self.contig_numbers[index] << 32
        contigs["sites"] = match_contigs(found.contigs, sites.contigs).astype(np.int64) << 32
        regions = annotation.parts if isinstance(annotation, Genes) else annotation
        contigs["is_oligo"] = [is_oligo(name) for name in found.contigs]
        contigs["features"] = lanes_of(found.contigs, regions, self._annotation_path)
        contigs["excluded"] = lanes_of(found.contigs, self._exclusions, self._exclusion_path)
        genes = self._tss_genes
        contigs["tss"] = lanes_of(found.contigs, genes.parts if genes else None, self._tss_path)
        contigs["marks"] = [MITOCHONDRIAL * is_mitochondrial(name) for name in found.contigs]
        track = self._track(stranded=strand != UNSTRANDED)
        slots = slots_of_tags(found.barcode_tag, umi_tag, gene_tag)
        excluded = track_of_regions(self._exclusions)
        return FileSetup(state, Lookup(contigs, site_places, track, excluded, self._tss, slots))


def track_of_regions(regions: Intervals | None) -> Track:
    return region_track(regions) if regions else empty_track()


def lanes_of(contigs: Sequence[str], regions: Intervals | None, path: Path | None) -> I64:
    """The first place of each contig in the regions' track; negative where it has none."""
    if regions is None:
        return np.full(len(contigs), -1)
    matched = match_contigs(contigs, regions.contigs)
    if (matched < 0).all():
        raise InputError(
            "annotation_mismatch",
            path,
            f"None of its contigs, such as {regions.contigs[0][:60]!r}, is among those of the "
            f"reads, such as {contigs[0][:60]!r}.",
            "Give a file for the genome that the reads were aligned to.",
        )
    return matched.astype(np.int64) << 33


def _never_rescued(header: str) -> int:
    """From 2.7.10, STARsolo tags only the alignment in the gene, which may be a secondary one.

    Before, it could tag them all, and to take more than the primary would count a read twice.
    """
    found = re.search(r"\tPN:STAR\tVN:(\d+)\.(\d+)\.(\d+)", header)
    recent = found and tuple(map(int, found.groups())) >= (2, 7, 10)
    return NOT_PRIMARY & ~SECONDARY if recent else NOT_PRIMARY
