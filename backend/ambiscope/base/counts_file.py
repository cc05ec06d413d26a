"""Counts on disk, and cutting and joining them. numpy only."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar, get_args

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import I32, I64, Array, Bool, Bytes, starts_of, take_rows
from ambiscope.base.counts import (
    MODALITIES,
    TALLIES,
    Counts,
    CountsOrigin,
    FeatureCounts,
    Modality,
    ModalityCounts,
    Molecules,
    Sites,
)
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.old_counts import format_1_origin

COUNTS_FORMAT = 2

Group = TypeVar("Group", Sites, Molecules, FeatureCounts)


def save_counts(counts: Counts, folder: Path) -> None:
    """Write `folder/counts/`: a .npy file for each array, and index.json for names."""
    target = folder / "counts"
    target.mkdir(parents=True, exist_ok=True)
    values: dict[str, Any] = {"barcodes": counts.barcodes}
    groups: dict[str, Any] = {"sites": counts.sites, "unmodelled": counts.unmodelled}
    for modality, modality_counts in counts.modalities.items():
        groups[f"{modality}.molecules"] = modality_counts.molecules
        groups[f"{modality}.features"] = modality_counts.features
        values |= {f"{modality}.{name}": rows for name, rows in modality_counts.tallies().items()}
    for prefix, group in groups.items():
        if group is not None:
            values |= {f"{prefix}.{f.name}": getattr(group, f.name) for f in fields(group)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    for name, array in arrays.items():
        _save(target / f"{name}.npy", array)
    names = {name: value for name, value in values.items() if isinstance(value, tuple)}
    origins = {
        modality: modality_counts.origin for modality, modality_counts in counts.modalities.items()
    }
    index = {"format": COUNTS_FORMAT, "arrays": list(arrays), "names": names, "origins": origins}
    index["flags"] = [name for name, value in values.items() if value is True]
    index["tags"] = {name: value for name, value in values.items() if isinstance(value, dict)}
    (target / "index.json").write_text(json.dumps(index), "utf-8")


def _save(path: Path, array: Array) -> None:
    """As `np.save`, but a spilled array does not come into memory all at once."""
    header = np.lib.format.header_data_from_array_1_0(array) | {"fortran_order": False}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in spill.blocks(len(array)):
            file.write(np.ascontiguousarray(array[block]).data)


def load_counts(folder: Path, mapped: bool = False) -> Counts:
    """The counts that `save_counts` wrote. If `mapped`, arrays stay on disk, read-only."""
    try:
        index = json.loads((folder / "counts" / "index.json").read_bytes())
        if index["format"] > COUNTS_FORMAT:
            raise InputError(
                "newer_format",
                folder,
                "A newer Ambiscope wrote these counts.",
                "Upgrade Ambiscope.",
            )
        counts = _load(folder / "counts", set(index["arrays"]), index, mapped)
        return _with_origins(counts, index)
    except spill.ScratchError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, TokenError) as error:
        raise InputError(
            "not_counts",
            folder,
            "Its counts are missing or damaged.",
            f"Give a folder that {command('ambiscope run')} or {command('ambiscope count')} wrote.",
        ) from error


def _load(source: Path, arrays: set[str], index: dict[str, Any], mapped: bool) -> Counts:
    tags = dict(index.get("tags", {}))

    def value(name: str) -> Any:
        if name in index["names"]:
            return tuple(index["names"][name])
        if name.endswith(".tags"):
            return {tag: tuple(text) for tag, text in dict(tags.get(name, {})).items()}
        if name.endswith((".cut_sites", ".cells_only")):
            return name in index.get("flags", ())
        array = np.load(source / f"{name}.npy", mmap_mode="r" if mapped else None)
        return array if mapped else spill.spilled(array)

    def optional(name: str) -> Any:
        return value(name) if name in arrays else None

    def group(kind: type[Group], prefix: str) -> Group:
        return kind(**{f.name: value(f"{prefix}.{f.name}") for f in fields(kind)})

    modalities = {
        m: ModalityCounts(
            group(Molecules, f"{m}.molecules"),
            group(FeatureCounts, f"{m}.features") if f"{m}.features.start" in arrays else None,
            **{name: optional(f"{m}.{name}") for name in TALLIES},
        )
        for m in MODALITIES
        if f"{m}.molecules.start" in arrays
    }
    unmodelled = group(FeatureCounts, "unmodelled") if "unmodelled.start" in arrays else None
    return Counts(value("barcodes"), group(Sites, "sites"), modalities, unmodelled)


def _with_origins(counts: Counts, index: dict[str, Any]) -> Counts:
    modalities = {}
    for m, modality_counts in counts.modalities.items():
        recorded = index["format"] > 1
        origin = index["origins"][m] if recorded else format_1_origin(modality_counts, counts.sites)
        if origin not in get_args(CountsOrigin):
            raise ValueError(origin)
        modalities[m] = replace(modality_counts, origin=origin)
    return replace(counts, modalities=modalities)


def no_sites() -> Sites:
    i32, u8 = np.empty(0, np.int32), np.empty(0, np.uint8)
    return Sites((), i32, i32, u8, u8)


def no_molecules(n_barcodes: int) -> Molecules:
    i32, u8 = np.empty(0, np.int32), np.empty(0, np.uint8)
    return Molecules(np.zeros(n_barcodes + 1, np.int64), i32, u8, starts_of(i32), i32, u8, u8)


def take_sites(sites: Sites, rows: Array) -> Sites:
    """The sites at `rows`: a mask, or ascending indices."""
    return Sites(
        sites.contigs, sites.contig[rows], sites.position[rows], sites.ref[rows], sites.alt[rows]
    )


def site_keys(sites: Sites) -> I64:
    """One ascending number for each site: its contig above its position."""
    keys = sites.contig.astype(np.int64)
    keys <<= 32
    keys |= sites.position
    return keys


def _take(starts: I64, rows: Array) -> tuple[I64, I64 | slice]:
    # Where only empty rows come or go, as in a join, the large arrays are shared and not copied.
    new_starts, kept = starts_of(np.append(np.diff(starts), 0)[rows]), rows[rows >= 0]
    if new_starts[-1] == starts[-1] and (kept[1:] > kept[:-1]).all():
        return spill.spilled(new_starts), slice(None)
    return take_rows(starts, rows)


def _items(array: Array, chosen: I64 | slice) -> Array:
    return (
        array[chosen] if isinstance(chosen, slice) else spill.converted(chosen, array.__getitem__)
    )


def take_features(features: FeatureCounts | None, rows: Array) -> FeatureCounts | None:
    """Their rows in another order. Row -1 gives a barcode with no molecules."""
    if features is None:
        return None
    start, chosen = _take(features.start, rows)
    feature, counts = _items(features.feature, chosen), _items(features.counts, chosen)
    return replace(features, start=start, feature=feature, counts=counts)


def take_molecules(molecules: Molecules, start: I64, chosen: I64) -> Molecules:
    """The chosen ones, in barcodes that begin at `start`."""
    call_start, calls = take_rows(molecules.call_start, chosen)
    return Molecules(
        start,
        _items(molecules.feature, chosen),
        _items(molecules.layer, chosen),
        spill.spilled(call_start),
        *(_items(array, calls) for array in (molecules.site, molecules.allele, molecules.quality)),
    )


def take_barcodes(modality_counts: ModalityCounts, rows: Array) -> ModalityCounts:
    """The same of a whole modality."""
    tallies: dict[str, Any] = {
        name: spill.spilled(np.concatenate([values, np.zeros((1, *TALLIES[name]), np.int32)])[rows])
        for name, values in modality_counts.tallies().items()
    }
    molecules, features = modality_counts.molecules, take_features(modality_counts.features, rows)
    start, chosen = _take(molecules.start, rows)
    if isinstance(chosen, slice):
        molecules = replace(molecules, start=start)
    else:
        molecules = take_molecules(molecules, start, chosen)
    return replace(modality_counts, molecules=molecules, features=features, **tallies)


def select_barcodes(counts: Counts, rows: Array) -> Counts:
    """The barcodes at `rows`, a mask or ascending indices. The sites stay as they are."""
    rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
    modalities = {
        m: take_barcodes(modality_counts, rows) for m, modality_counts in counts.modalities.items()
    }
    unmodelled = take_features(counts.unmodelled, rows)
    return Counts(counts.barcodes[rows], counts.sites, modalities, unmodelled)


def select_sites(counts: Counts, keep: Bool) -> Counts:
    """The calls at the kept sites, and the molecules that still have one. Totals stay."""
    if keep.all():
        return counts
    modalities = {
        m: replace(found, molecules=_at_sites(found.molecules, keep))
        for m, found in counts.modalities.items()
    }
    return replace(counts, sites=take_sites(counts.sites, keep), modalities=modalities)


def _at_sites(old: Molecules, keep: Bool) -> Molecules:
    new_site, start = np.cumsum(keep, dtype=np.int32) - 1, np.zeros_like(old.start)
    feature, layer, call_start, site, allele, quality = (
        spill.room(array.shape, array.dtype)
        for array in (old.feature, old.layer, old.call_start, old.site, old.allele, old.quality)
    )
    call_start[:1], n_molecules, n_calls = start[:1], 0, 0
    for rows, own, items in spill.row_blocks(old.start):
        starts = old.call_start[items.start : items.stop + 1]
        calls = slice(starts[0], starts[-1])
        kept_calls = keep[old.site[calls]]
        ends = starts_of(kept_calls)[starts - starts[0]]
        kept = ends[1:] > ends[:-1]
        start[1:][rows] = n_molecules + starts_of(kept)[own[1:]]
        to = slice(n_molecules, n_molecules := n_molecules + int(kept.sum()))
        feature[to], layer[to] = old.feature[items][kept], old.layer[items][kept]
        call_start[to.start + 1 : to.stop + 1] = n_calls + ends[1:][kept]
        to = slice(n_calls, n_calls := n_calls + int(ends[-1]))
        site[to] = new_site[old.site[calls][kept_calls]]
        allele[to], quality[to] = old.allele[calls][kept_calls], old.quality[calls][kept_calls]
    return Molecules(
        start,
        spill.finished(feature, n_molecules),
        spill.finished(layer, n_molecules),
        spill.finished(call_start, n_molecules + 1),
        *(spill.finished(array, n_calls) for array in (site, allele, quality)),
    )


def union_of_sorted(lists: Sequence[Array]) -> tuple[Array, Array, list[I32]]:
    """The sorted union of sorted lists, its places in their concatenation, and theirs in it."""
    joined = np.concatenate(lists)
    order = np.argsort(joined, kind="stable")  # which merges sorted runs in linear time
    joined = joined[order]
    first = np.ones(len(joined), np.bool_)
    first[1:] = joined[1:] != joined[:-1]
    place = np.empty(len(joined), np.int32)
    place[order] = np.cumsum(first, dtype=np.int32) - 1
    ends = np.cumsum([len(values) for values in lists])
    return joined[first], order[first], np.split(place, ends[:-1])


def rename_barcodes(counts: Counts, names: Bytes) -> Counts:
    """The same counts with each barcode under a new name of its own."""
    order = np.argsort(names, kind="stable")
    return replace(select_barcodes(counts, order), barcodes=names[order])


def join_counts(parts: Iterable[Counts]) -> Counts:
    """Counts of different modalities, on the union of their barcodes and of their sites.

    Sites are matched by contig name and position, and must have the same alleles in all.
    """
    counts = list(parts)
    if len(counts) == 1:
        return counts[0]
    barcodes, _, barcode_places = union_of_sorted([c.barcodes for c in counts])
    sites, site_places = _union_of_sites([c.sites for c in counts])
    modalities: dict[Modality, ModalityCounts] = {}
    for part, barcode_place, site_place in zip(counts, barcode_places, site_places, strict=True):
        rows = np.full(len(barcodes), -1)
        rows[barcode_place] = np.arange(len(barcode_place))
        for modality, modality_counts in part.modalities.items():
            site = spill.converted(modality_counts.molecules.site, site_place.__getitem__)
            molecules = replace(modality_counts.molecules, site=site)
            modalities[modality] = take_barcodes(
                replace(modality_counts, molecules=molecules), rows
            )
    return Counts(barcodes, sites, modalities)


def _union_of_sites(lists: list[Sites]) -> tuple[Sites, list[I32]]:
    # A molecule lies on one contig, so its calls stay ascending when contigs are renumbered.
    contigs = tuple(dict.fromkeys(name for sites in lists for name in sites.contigs))
    index = {name: i for i, name in enumerate(contigs)}
    lists = [
        replace(s, contig=np.array([index[name] for name in s.contigs], np.int32)[s.contig])
        for s in lists
    ]
    _, first, places = union_of_sorted([site_keys(sites) for sites in lists])
    columns = ("contig", "position", "ref", "alt")
    joined = Sites(contigs, *(np.concatenate([getattr(s, c) for s in lists]) for c in columns))
    return take_sites(joined, first), places
