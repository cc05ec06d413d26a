"""A run's droplet table as plain arrays, with what the user has added to it."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F64, I64, Array, Bool, Bytes
from ambiscope.base.columns import CALL_POSTERIOR, CALLS, TAGGED_POSTERIOR
from ambiscope.base.counts import MODALITIES, Counts, FeatureCounts, Modality
from ambiscope.base.counts_file import load_counts
from ambiscope.base.map_file import load_earlier_maps, load_map
from ambiscope.base.run_folder import Run
from ambiscope.qc.cell_map import CellMap
from ambiscope.qc.cutoffs import LIMITS, Limit

NO_LABEL = {"cell type": "no type", "cluster": "no cluster", "sample": "no sample"}


@dataclass(frozen=True)
class Groups:
    """A label for each droplet. A droplet with none has the code `len(names)`."""

    names: tuple[str, ...]
    code: I64

    @classmethod
    def of(cls, labels: "Array | pd.Series[str]", first: Iterable[str] = ()) -> "Groups":
        """Groups in the order of `first`, then any others with their numbers in order."""
        code, found = pd.factorize(np.asarray(labels, object))
        return cls._ordered(code, found, first)

    @classmethod
    def _ordered(cls, code: Array, found: Collection[str], first: Iterable[str]) -> "Groups":
        names = tuple(dict.fromkeys([*first, *sorted(found, key=_natural)]))
        place = {name: index for index, name in enumerate(names)}
        return cls(names, np.array([*(place[name] for name in found), len(names)])[code])

    def present(self, first: Iterable[str] = ()) -> "Groups":
        """As `Groups.of(self.labels(), first)`, without spelling the labels out."""
        used = self.only(np.flatnonzero(self.count(slice(None))).tolist())
        return self._ordered(used.code, used.names, first)

    def among(self, names: Iterable[str]) -> Bool:
        chosen = set(names)
        return np.array([*(name in chosen for name in self.names), False]).take(self.code)

    def count(self, rows: Array | slice) -> I64:
        """Droplets in each group, among those that the mask or the indices choose."""
        return np.bincount(self.code[rows], minlength=len(self.names) + 1)[:-1]

    def take(self, rows: Array | slice) -> "Groups":
        return Groups(self.names, self.code[rows])

    def only(self, chosen: Sequence[int]) -> "Groups":
        """The chosen groups, in that order; droplets of the others lose their label."""
        place = np.full(len(self.names) + 1, len(chosen))
        place[list(chosen)] = np.arange(len(chosen))
        return Groups(tuple(self.names[index] for index in chosen), place[self.code])

    def with_rest(self, name: str) -> "Groups":
        """The droplets without a label as one more group, if there are any labels."""
        if not self.names:
            return self
        names = tuple(dict.fromkeys([*self.names, name]))
        return Groups(names, np.where(self.code < len(self.names), self.code, names.index(name)))

    def labels(self) -> Array:
        return np.array([*self.names, None], object)[self.code]


def titled(noun: str, name: str) -> str:
    """A name in a sentence: donor A, but not cluster cluster 3."""
    if name in NO_LABEL.values():
        return f"the cells with {name}"
    return name if name.casefold().startswith(noun) else f"{noun} {name}"


def _mark(*columns: Iterable[object]) -> str:
    digest = hashlib.blake2s(digest_size=4)
    for column in columns:
        digest.update("\n".join(map(str, column)).encode())
    return digest.hexdigest()


def _natural(name: str) -> tuple[str, int, str]:
    stem = name.rstrip("0123456789")
    return stem.casefold(), len(name), name


@dataclass(frozen=True)
class OtherCalls:
    """Another tool's verdict on each of our droplets; no label where it does not list one."""

    name: str
    call: Groups
    donor: Groups


@dataclass(frozen=True)
class Annotations:
    cell_types: Array | None = None  # per droplet, in place of the run's clusters
    conditions: Mapping[str, str] = field(default_factory=dict)  # by donor
    other_calls: tuple[OtherCalls, ...] = ()
    coordinates: CellMap | None = None


def tested_doublets(run: Run) -> bool:
    """0.1.0 tested none without donors, and wrote a `p_doublet` of 0."""
    return _any_tested(run, lambda column: run.droplets[column].to_numpy(np.float64))


def _any_tested(run: Run, numbers: Callable[[str], F64]) -> bool:
    chance = numbers("p_doublet")
    scored = ~np.isnan(numbers("doublet_score"))  # with no doublets, every chance may round to 0
    return bool((scored | (chance > 0 if run.donors.empty else ~np.isnan(chance))).any())


class Droplets:
    """Never changed once made, so threads and figures can share it."""

    def __init__(self, run: Run, annotations: Annotations | None = None) -> None:
        self.run = run
        self.annotations = annotations or Annotations()
        self.tested_doublets = _any_tested(run, self._numbers)
        given = self.annotations.cell_types
        self.call = self._groups("call", CALLS)
        self.donor = self.by_donor("donor")
        self.donor2 = self.by_donor("donor2")
        self.cluster = self._groups("cluster")
        self.cell_type = self.cluster if given is None else Groups.of(given)
        self.singlet = self.call.among(["singlet"])
        self._values: dict[str, F64] = {}
        self._umap: CellMap | None = None
        self._filled = {"cluster": bool(self.cell_type.names)}
        if not self.tested_doublets:
            self._values["p_doublet"] = np.full(len(self), np.nan)

    def __len__(self) -> int:
        return len(self.call.code)

    @cached_property
    def frame(self) -> pd.DataFrame:
        table = self.run.droplets
        return table if self.tested_doublets else table.assign(p_doublet=np.nan)

    def _numbers(self, column: str) -> F64:
        return self.run.droplets[column].to_numpy(np.float64, na_value=np.nan)

    def _groups(self, column: str, first: Iterable[str] = ()) -> Groups:
        return Groups.of(self.run.droplets[column], first)

    def _is_filled(self, column: str) -> bool:
        return bool(self.frame[column].notna().any())

    def by_donor(self, column: str) -> Groups:
        return self._groups(column, self.run.donors["donor"])

    def by_sample(self, column: str) -> Groups:
        """It has no names in a run without hashtags."""
        names = [each.sample for each in self.run.summary.fitted.samples]
        return self._groups(column, names) if names else Groups((), 0 * self.call.code)

    def values(self, column: str) -> F64:
        """A numeric column, NaN where missing."""
        if column not in self._values:
            self._values[column] = self._numbers(column)
        return self._values[column]

    def has(self, *columns: str) -> bool:
        """Whether each column has a value for some droplet."""
        for column in set(columns) - self._filled.keys():
            self._filled[column] = self._is_filled(column)
        return all(self._filled[column] for column in columns)

    def depth_column(self, modality: Modality) -> str:
        """cellsnp-lite gives no totals, so there the informative molecules stand in."""
        return f"n_{modality}" if self.has(f"n_{modality}") else f"n_{modality}_informative"

    def of_singlets(self, column: str) -> F64:
        values = self.values(column)
        return values[self.singlet & ~np.isnan(values)]

    def only_bounded(self, modality: Modality) -> bool:
        """Whether the cells' ambient fractions have intervals and no estimates."""
        rho, limit = (self.values(f"rho_{modality}{end}")[self.not_empty] for end in ("", "_hi"))
        return bool(np.isnan(rho).all() and not np.isnan(limit).all())

    def rho_column(self, modality: Modality) -> str:
        """Where there are no estimates, the upper bounds still rank a cluster's cells."""
        return f"rho_{modality}_hi" if self.only_bounded(modality) else f"rho_{modality}"

    @cached_property
    def not_empty(self) -> Bool:
        """An empty droplet has a rho of 1, whatever the run could measure."""
        return ~self.call.among(["empty"])

    @cached_property
    def modalities(self) -> tuple[Modality, ...]:
        return tuple(m for m in MODALITIES if m in self.run.summary.fitted.modalities)

    @cached_property
    def counts(self) -> Counts | None:
        folder = self.run.folder
        return load_counts(folder, mapped=True) if (folder / "counts").is_dir() else None

    @cached_property
    def features(self) -> dict[Modality, FeatureCounts]:
        """Gene and peak counts, where the run has them. Their rows are those of `counted`."""
        modalities = self.counts.modalities if self.counts else {}
        return {m: counts.features for m, counts in modalities.items() if counts.features}

    @property
    def counted(self) -> Bytes:
        """All barcodes, sorted, whether tested or not."""
        return self.counts.barcodes if self.counts else np.array([], np.bytes_)

    @cached_property
    def limits(self) -> list[Limit]:
        """The limits that this run has the values for."""
        return [limit for limit in LIMITS.values() if self.has(limit.column("upper"))]

    @cached_property
    def barcodes(self) -> Array:
        return self.frame["barcode"].to_numpy(object)

    @cached_property
    def donor_status(self) -> dict[str, str]:
        statuses = zip(self.run.donors["donor"], self.run.donors["status"], strict=True)
        return {name: "genotyped" if pd.isna(status) else status for name, status in statuses}

    @cached_property
    def present_donors(self) -> list[int]:
        return [i for i, status in enumerate(self.donor_status.values()) if status != "absent"]

    @cached_property
    def capture(self) -> Groups:
        """It has no names in a run of one."""
        names = [each.name for each in self.run.summary.captures]
        return self._groups("capture", names) if names else Groups((), 0 * self.call.code)

    @cached_property
    def sample(self) -> Groups:
        return self.by_sample("sample")

    @cached_property
    def sample2(self) -> Groups:
        return self.by_sample("sample2")

    @property
    def call_posterior(self) -> float:
        return TAGGED_POSTERIOR if self.has("p_sample") else CALL_POSTERIOR

    @cached_property
    def condition(self) -> Groups:
        of_donor = [self.annotations.conditions.get(name) for name in self.donor.names]
        labels = np.array([*of_donor, None], object)[self.donor.code]
        return Groups.of(labels)

    @property
    def cluster_noun(self) -> str:
        return "cell type" if self.run.summary.inputs.get("cell_types") else "cluster"

    @property
    def cell_type_noun(self) -> str:
        return self.cluster_noun if self.annotations.cell_types is None else "cell type"

    @cached_property
    def cluster_or_none(self) -> Groups:
        return self.cluster.with_rest(NO_LABEL[self.cluster_noun])

    @cached_property
    def cell_type_or_none(self) -> Groups:
        return self.cell_type.with_rest(NO_LABEL[self.cell_type_noun])

    @cached_property
    def cluster_names(self) -> dict[str, str] | None:
        """Each cluster's cell type. None under a table that parts a cluster or leaves one out."""
        own, types = self.cluster, self.cell_type
        of_cluster = np.full(len(own.names) + 1, len(types.names))
        of_cluster[own.code] = types.code
        is_named = of_cluster < len(types.names)
        if (of_cluster[own.code] != types.code).any() or is_named[-1] or not is_named[:-1].all():
            return None
        return {name: types.names[at] for name, at in zip(own.names, of_cluster, strict=False)}

    @property
    def maps(self) -> list[CellMap]:
        """The user's own, which is the one shown, and the run's UMAP once it has been made."""
        if not self._umap and (points := load_map(self.run.folder, len(self))) is not None:
            self._umap = CellMap(points)
        return [each for each in (self.annotations.coordinates, self._umap) if each]

    @cached_property
    def earlier_maps(self) -> list[CellMap]:
        """They are not shown, but the lassos that were drawn on them still cut."""
        return [*map(CellMap, load_earlier_maps(self.run.folder, len(self)))]

    @cached_property
    def barcode_mark(self) -> str:
        """Tells these droplets from another library's."""
        return _mark(self.barcodes)

    @cached_property
    def run_mark(self) -> str:
        """Tells this fit's clusters and donors from another's, in a folder as in a database."""
        return _mark(self.barcodes, self.cluster.labels(), self.donor.labels())

    @cached_property
    def capture_mark(self) -> str:
        """The same for the captures, which stay what they are in a new fit."""
        return _mark((each.name, each.n_barcodes) for each in self.run.summary.captures)

    @cached_property
    def table_mark(self) -> str:
        """The same for the cell types."""
        return _mark(self.cell_type.labels())
