"""Numbering barcodes and genes as the scan meets them. They are opaque bytes."""

import math
from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import I32, I64, U8, Array, Bool, Bytes
from ambiscope.base.counts_file import union_of_sorted
from ambiscope.core.counting.prefetch import AHEAD, prefetch
from ambiscope.core.inputs.bam_bytes import load_i64, widen
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.threads import map_threads

_FINGERPRINT, _NUMBER = 0, 1
_COUNT, _LONGEST = 0, 1
_TAB = ord("\t")


class Names(NamedTuple):
    """A hash table from 64-bit fingerprints to numbers, and the text of each number."""

    slots: I64  # [slot, (fingerprint, number + 1)]
    text: U8  # [number, byte], padded with zeros
    sizes: I64  # the number of names, and the longest that was asked for


def new_names(room: int) -> Names:
    slots = np.zeros((2 * room, 2), np.int64)
    return Names(slots, np.zeros((room, 1), np.uint8), np.zeros(2, np.int64))


def count_of(names: Names) -> int:
    return int(names.sizes[_COUNT])


def longest_of(names: Names) -> int:
    return int(names.sizes[_LONGEST])


def text_of(names: Names) -> Bytes:
    return names.text[: count_of(names)].view(f"S{names.text.shape[1]}").ravel()


def is_printable(names: Bytes) -> bool:
    letters = names.view(np.uint8)
    return not ((letters > ord("~")) | ((letters < ord(" ")) & (letters != 0))).any()


def with_room(names: Names) -> Names:
    """The same names, with room for those that `number_of` or `expect` turned down."""
    slots, old, sizes = names
    if count_of(names) + AHEAD > len(old):
        slots = np.zeros((2 * len(slots), 2), np.int64)
        _rehash(names.slots, slots)
    elif longest_of(names) <= old.shape[1]:
        return names
    text = np.zeros((len(slots) // 2, max(longest_of(names), 1)), np.uint8)
    text[: count_of(names), : old.shape[1]] = old[: count_of(names)]
    return Names(slots, text, sizes)


def sorted_names(lists: list[Bytes], threads: int) -> tuple[Bytes, list[I32]]:
    """All names in order, each once, and where each list's names are among them."""
    width = max(names.itemsize for names in lists)
    used = np.zeros((width, 256), np.bool_)
    used[min(names.itemsize for names in lists) :, 0] = True
    letters = [names.view(np.uint8).reshape(-1, names.itemsize) for names in lists]
    map_threads(lambda text: _note_letters(text, used), letters, threads)
    # Barcodes have few letters in each column, so most lists pack into numbers, which sort fast.
    bases = used.sum(axis=1)
    ranks = np.cumsum(used, axis=1) - 1

    def sort(text: U8) -> tuple[Array, I64]:
        keys: Array = text.view(f"S{text.shape[1]}").ravel()
        if math.prod(bases.tolist()) < 1 << 63:
            keys = np.empty(len(text), np.int64)
            _pack(text, ranks, bases, keys)
        order = np.argsort(keys)
        return keys[order], order

    keys, orders = zip(*map_threads(sort, letters, threads), strict=True)
    union, _, places = union_of_sorted(keys)
    joined = np.empty(len(union), f"S{width}")
    for names, place, order in zip(lists, places, orders, strict=True):
        place[order] = place.copy()
        joined[place] = names
    return joined, places


@lean_kernel
def _note_letters(text: U8, used: Bool) -> None:
    for name in range(len(text)):
        for column in range(text.shape[1]):
            if not used[column, text[name, column]]:  # or threads would fight over the cache line
                used[column, text[name, column]] = True


@lean_kernel
def _pack(text: U8, ranks: I64, bases: I64, keys: I64) -> None:
    for name in range(len(text)):
        key = 0
        for column in range(len(bases)):
            key = key * bases[column] + (
                ranks[column, text[name, column]] if column < text.shape[1] else 0
            )
        keys[name] = key


@inline
def mix(value: int) -> int:
    """Scramble 64 bits, one to one."""
    bits = np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return widen(bits ^ (bits >> np.uint64(32)))


@inline
def fingerprint(data: U8, at: int, end: int, seed: int) -> int:
    while at + 8 < end:
        seed = mix(seed ^ load_i64(data, at))
        at += 8
    return mix(seed ^ (load_i64(data, at) << 8 * (at + 8 - end)))


@inline
def _slot(slots: I64, key: int) -> int:
    slot = key & (len(slots) - 1)
    while slots[slot, _FINGERPRINT] != key and slots[slot, _NUMBER] != 0:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inline
def expect(names: Names, key: int, length: int) -> bool:
    """Start to fetch a name's slot. False unless there is room for AHEAD new names as long."""
    prefetch(names.slots, key & (len(names.slots) - 1))
    names.sizes[_LONGEST] = max(names.sizes[_LONGEST], length)
    return bool(names.sizes[_COUNT] + AHEAD <= len(names.text) and length <= names.text.shape[1])


@inline
def number_of(
    names: Names, key: int, data: U8, name: tuple[int, int], alias: tuple[int, int]
) -> int:
    """The number of the name in this range of `data`, or -1 if it is new and needs more room.

    An alias that is not empty is kept after the name and a tab.
    """
    slot = _slot(names.slots, key)
    if names.slots[slot, _NUMBER] != 0:
        return widen(names.slots[slot, _NUMBER] - 1)
    number = widen(names.sizes[_COUNT])
    own, extra = name[1] - name[0], alias[1] - alias[0]
    length = own + (1 + extra if extra else 0)
    names.sizes[_LONGEST] = max(names.sizes[_LONGEST], length)
    if number == len(names.text) or length > names.text.shape[1]:
        return -1
    for i in range(own):
        names.text[number, i] = data[name[0] + i]
    for i in range(own, length):
        names.text[number, i] = _TAB if i == own else data[alias[0] + i - own - 1]
    names.slots[slot, _FINGERPRINT] = key
    names.slots[slot, _NUMBER] = number + 1
    names.sizes[_COUNT] = number + 1
    return number


@lean_kernel
def _rehash(old: I64, new: I64) -> None:
    for i in range(len(old)):
        if old[i, _NUMBER] != 0:
            slot = _slot(new, old[i, _FINGERPRINT])
            new[slot, _FINGERPRINT] = old[i, _FINGERPRINT]
            new[slot, _NUMBER] = old[i, _NUMBER]
