"""The libraries' raw and corrected counts on one list of features, a block at a time."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from ambiscope.base.arrays import I32, I64
from ambiscope.base.corrected import FEATURE_TYPES, open_corrected
from ambiscope.base.counts import Counts, FeatureCounts, Modality
from ambiscope.base.counts_file import load_counts
from ambiscope.base.modalities import TRAITS
from ambiscope.base.study_folder import CONSENSUS, PEAKS, not_a_study
from ambiscope.base.surface import ANTIBODY_TYPE
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.exports.writing import replacing
from ambiscope.qc.matrices import (
    antibodies_of,
    as_matrix,
    corrected_antibodies,
    corrected_rows,
    read_corrected,
    rows_among,
)
from ambiscope.qc.study.reader import Study

Layer = Literal["raw", "corrected"]
LAYERS: tuple[Layer, ...] = get_args(Layer)
Block = dict[Layer, sparse.csr_matrix]
Read = Callable[[Layer, I64], sparse.csr_matrix]  # of rows of a library's droplet table

_BLOCK_ENTRIES = 1 << 21
_LONGEST_GAP = 128  # droplets between two that are wanted, which are read through
_VERSIONED = re.compile(r"(ENS[A-Z]*\d+)\.\d+")


def run_features(folder: Path, modality: Modality) -> FeatureCounts:
    """Mapped, and not kept: each of a run's arrays holds a file open."""
    features = load_counts(folder, mapped=True).modalities[modality].features
    assert features is not None
    return features


def open_run(droplets: Droplets, modality: Modality) -> tuple[Read, I64]:
    """A reader of the run's own counts, and the number of entries of each droplet."""
    counts = load_counts(droplets.run.folder, mapped=True)
    features = counts.modalities[modality].features
    assert features is not None
    kind = FEATURE_TYPES[modality].encode()
    return _reader(
        droplets,
        counts,
        features,
        lambda h5: np.flatnonzero(h5["features/feature_type"][:] == kind),
    )


def _reader(
    droplets: Droplets,
    counts: Counts,
    features: FeatureCounts,
    columns: Callable[[Any], I64] | None,
) -> tuple[Read, I64]:
    """`columns` finds the features in the open corrected.h5, if they were corrected."""
    counted = rows_among(counts.barcodes, droplets.barcodes)
    if columns:
        with open_corrected(droplets.run.folder) as matrix:
            places, own = corrected_rows(droplets, matrix["barcodes"][:]), columns(matrix)

    def read(layer: Layer, rows: I64) -> sparse.csr_matrix:
        if layer == "raw" or not columns:
            return as_matrix(features, counted[rows])
        with open_corrected(droplets.run.folder) as matrix:
            block = read_corrected(matrix, places[rows])
        if own[-1] - own[0] >= len(own):  # antibodies, with hashtags among them
            return block[:, own]
        return block if len(own) == block.shape[1] else block[:, own[0] : own[-1] + 1]

    return read, np.diff(features.start)[counted]


def save_recount(path: Path, raw: sparse.csr_matrix, removed: sparse.csr_matrix) -> None:
    """A library's counts on the consensus peaks, with a row for each tested droplet."""
    marked = sparse.csr_matrix(raw - removed + raw.sign())  # so that it keeps its zeros
    marked.sort_indices()
    small = np.min_scalar_type(raw.data.max(initial=0))
    arrays = {"raw": raw.data.astype(small), "corrected": (marked.data - 1).astype(small)}
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, indices=raw.indices, indptr=raw.indptr, **arrays)


class SharedCounts(ABC):
    """The union of the libraries' features, by ID."""

    def __init__(self, study: Study, libraries: list[str], feature_type: str, noun: str) -> None:
        self.study, self.libraries = study, libraries
        self.feature_type, self.noun = feature_type, noun
        self._places: dict[str, I32] = {}
        self._cut_sites: set[str] = set()
        self._unite()
        # Cut sites stay so only if all libraries count them.
        self.cut_sites = bool(self._cut_sites) and len(self._cut_sites) == len(self.libraries)

    @abstractmethod
    def _features(self, library: str) -> FeatureCounts: ...

    @abstractmethod
    def _open(self, library: str) -> tuple[Read, I64]: ...

    def _unite(self) -> None:
        known: dict[tuple[str, int], tuple[int, str, str]] = {}
        last: tuple[str, ...] | None = None
        for library in self.libraries:
            features = self._features(library)
            if features.ids != last:
                last, seen, found = features.ids, dict[str, int](), []
                for id_, name in zip(features.ids, features.names, strict=True):
                    bare = versioned[1] if (versioned := _VERSIONED.fullmatch(id_)) else id_
                    seen[bare] = seen.get(bare, 0) + 1  # a matrix may list an ID twice
                    found.append(known.setdefault((bare, seen[bare]), (len(known), id_, name))[0])
                places = np.array(found, np.int32)
            self._places[library] = places
            if features.cut_sites:
                self._cut_sites.add(library)
        self.ids = tuple(id_ for _, id_, _ in known.values())
        self.names = tuple(name for _, _, name in known.values())
        self.n_libraries = np.zeros(len(known), np.int64)
        for places in self._places.values():
            self.n_libraries[places] += 1

    def blocks(
        self, library: str, rows: I64, layers: Sequence[Layer] = LAYERS
    ) -> Iterator[tuple[I64, Block]]:
        """`rows` ascend, in the library's droplet table."""
        if not len(rows):
            return
        read, entries = self._open(library)
        full = np.diff(np.cumsum(entries)[rows] // _BLOCK_ENTRIES) > 0
        for some in np.split(rows, np.flatnonzero(full | (np.diff(rows) > _LONGEST_GAP)) + 1):
            yield some, {layer: self._shared(library, read(layer, some)) for layer in layers}

    def entries(self, library: str) -> I64:
        """How many features each tested droplet has."""
        return self._open(library)[1]

    def _shared(self, library: str, own: sparse.csr_matrix) -> sparse.csr_matrix:
        data = own.data
        if library in self._cut_sites and not self.cut_sites:
            data = (data + 1) >> 1
        places, shape = self._places[library], (own.shape[0], len(self.ids))
        moved = own.indices if (places == np.arange(len(places))).all() else places[own.indices]
        matrix = sparse.csr_matrix((data, moved, own.indptr), shape)
        matrix.sort_indices()
        return matrix


class StudyAntibodies(SharedCounts):
    """Where a library's could not be corrected, both layers have them as they were counted."""

    def __init__(self, study: Study) -> None:
        super().__init__(study, study.with_antibodies, ANTIBODY_TYPE, "antibodies")

    def _counts(self, library: str) -> Counts:
        return load_counts(self.study.libraries[library].run.folder, mapped=True)

    def _features(self, library: str) -> FeatureCounts:
        features = antibodies_of(self._counts(library))
        assert features is not None
        return features

    def _open(self, library: str) -> tuple[Read, I64]:
        droplets, counts = self.study.libraries[library], self._counts(library)
        is_corrected = droplets.run.summary.fitted.antibody_soup
        columns = partial(corrected_antibodies, counts=counts) if is_corrected else None
        return _reader(droplets, counts, self._features(library), columns)


class StudyCounts(SharedCounts):
    """Of genes or peaks. Peaks are the consensus where they differ."""

    def __init__(self, study: Study, modality: Modality) -> None:
        self.modality, noun = modality, TRAITS[modality].features
        self._recounted = noun == "peaks" and any(r.recount for r in study.records.values())
        libraries = [name for name, r in study.records.items() if modality in r.modalities]
        super().__init__(study, libraries, FEATURE_TYPES[modality], noun)

    def _unite(self) -> None:
        if not self._recounted:
            super()._unite()
            return
        lines = (self.study.folder / PEAKS / CONSENSUS).read_text("utf-8").splitlines()
        self.ids = self.names = tuple("{}:{}-{}".format(*line.split("\t")) for line in lines)
        self.n_libraries = np.full(len(self.ids), len(self.libraries))

    def _features(self, library: str) -> FeatureCounts:
        return run_features(self.study.libraries[library].run.folder, self.modality)

    def _open(self, library: str) -> tuple[Read, I64]:
        if self._recounted:
            return self._open_recount(library)
        return open_run(self.study.libraries[library], self.modality)

    def _shared(self, library: str, own: sparse.csr_matrix) -> sparse.csr_matrix:
        return own if self._recounted else super()._shared(library, own)

    def _open_recount(self, library: str) -> tuple[Read, I64]:
        record = self.study.records[library]
        try:
            with np.load(self.study.folder / PEAKS / str(record.recount)) as stored:
                places, shape = (
                    (stored["indices"], stored["indptr"]),
                    (record.droplets, len(self.ids)),
                )
                whole = {
                    layer: sparse.csr_matrix((stored[layer], *places), shape) for layer in LAYERS
                }
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            cause = f"Its {PEAKS}/{record.recount} is missing or damaged, so delete any such file."
            raise not_a_study(self.study.folder, cause) from error

        def read(layer: Layer, rows: I64) -> sparse.csr_matrix:
            block = sparse.csr_matrix(whole[layer][rows], dtype=np.int32)
            block.eliminate_zeros()
            return block

        return read, np.diff(places[1]).astype(np.int64)
