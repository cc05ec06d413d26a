"""The groups that cutoffs can leave out, each under a key that means the same wherever it goes.

A name is its own key, but one run's cluster 1 is not another's, nor a table's. So the key of a
numbered label also says where it was made: `cluster 1@5f3a09c2`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.droplets import NO_LABEL, Droplets, Groups

Exclusion = Literal["exclude_donors", "exclude_samples", "exclude_cell_types", "exclude_captures"]
EXCLUSIONS: tuple[Exclusion, ...] = get_args(Exclusion)
_EXCLUSION_OF: dict[str, Exclusion] = {
    "donor": "exclude_donors",
    "sample": "exclude_samples",
    "capture": "exclude_captures",
}

_NUMBERED = re.compile(r"(c|cluster)?[ _-]?\d+", re.IGNORECASE)
_MARKED = re.compile(r"(.+)@([0-9a-f]{8})(-[0-9a-f]{8})?")


@dataclass(frozen=True)
class Roster:
    # replaced: the run's own groups, under a table of cell types
    kind: Literal["donor", "sample", "cell_type", "replaced", "capture"]
    noun: str
    groups: Groups
    keys: dict[str, str]  # by name

    @property
    def exclusion(self) -> Exclusion:
        return _EXCLUSION_OF.get(self.kind, "exclude_cell_types")

    def left_out(self, cutoffs: Cutoffs) -> list[str]:
        """The names of its groups whose keys the cutoffs hold."""
        excluded = set(getattr(cutoffs, self.exclusion))
        return [name for name, key in self.keys.items() if key in excluded]


@dataclass(frozen=True)
class Unmatched:
    """A group that cutoffs leave out, and that is not among these droplets."""

    exclusion: Exclusion
    name: str
    of_another_run: bool


def type_keys(names: Iterable[str], mark: str) -> dict[str, str]:
    return {name: f"{name}@{mark}" if _NUMBERED.fullmatch(name) else name for name in names}


def rosters(droplets: Droplets) -> Iterator[Roster]:
    mark = droplets.run_mark
    donors = {
        name: f"{name}@{mark}" if status == "learned" else name
        for name, status in droplets.donor_status.items()
    }
    yield Roster("donor", "donor", droplets.donor, donors)
    if droplets.has("p_sample"):
        # Another run's HTO1 is another sample.
        tags = {tag for each in droplets.run.summary.fitted.samples for tag in each.tags}
        samples = droplets.sample.with_rest(NO_LABEL["sample"])
        keys = {name: f"{name}@{mark}" if name in tags else name for name in samples.names}
        yield Roster("sample", "sample", samples, keys)
    has_table = droplets.annotations.cell_types is not None
    types = droplets.cell_type_or_none
    keys = type_keys(types.names, f"{mark}-{droplets.table_mark}" if has_table else mark)
    # A cluster that has been neither named nor merged is the same under any names of the others.
    named = droplets.cluster_names or {}
    sizes = Counter(named.values())
    keys |= type_keys((own for own, name in named.items() if own == name and sizes[own] == 1), mark)
    yield Roster("cell_type", droplets.cell_type_noun, types, keys)
    if has_table:
        own = droplets.cluster_or_none
        taken = set(keys.values())
        keys = {name: key for name, key in type_keys(own.names, mark).items() if key not in taken}
        yield Roster("replaced", droplets.cluster_noun, own, keys)
    if names := droplets.capture.names:
        yield Roster(
            "capture", "capture", droplets.capture, type_keys(names, droplets.capture_mark)
        )


def keys_by_name(droplets: Droplets) -> dict[Exclusion, dict[str, str]]:
    """What a bare name stands for here. A table's names come before the run's own."""
    found: dict[Exclusion, dict[str, str]] = {exclusion: {} for exclusion in EXCLUSIONS}
    for roster in rosters(droplets):
        found[roster.exclusion] = roster.keys | found[roster.exclusion]
    return found


def keyed(cutoffs: Cutoffs, droplets: Droplets) -> Cutoffs:
    """The cutoffs with keys in place of bare names, so that they can go to another run."""
    changes: dict[str, list[str]] = {
        exclusion: list(dict.fromkeys(keys.get(name, name) for name in getattr(cutoffs, exclusion)))
        for exclusion, keys in keys_by_name(droplets).items()
    }
    return cutoffs.model_copy(update=changes)


def matched(cutoffs: Cutoffs, droplets: Droplets) -> tuple[Cutoffs, list[Unmatched]]:
    """The cutoffs with the keys of these droplets' groups alone, and the groups that remain."""
    cutoffs, unmatched = keyed(cutoffs, droplets), []
    known = {(r.exclusion, key) for r in rosters(droplets) for key in r.keys.values()}
    changes: dict[str, list[str]] = {exclusion: [] for exclusion in EXCLUSIONS}
    for exclusion in EXCLUSIONS:
        for key in getattr(cutoffs, exclusion):
            if (exclusion, key) in known:
                changes[exclusion].append(key)
            else:
                marked = _MARKED.fullmatch(key)
                elsewhere = marked is not None and marked[2] != droplets.run_mark
                unmatched.append(Unmatched(exclusion, name_of(key), elsewhere))
    return cutoffs.model_copy(update=changes), unmatched


def name_of(key: str) -> str:
    return marked[1] if (marked := _MARKED.fullmatch(key)) else key
