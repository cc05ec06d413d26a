"""The bases that a molecule shows. Bases are coded 0 to 3, as in ACGT."""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import I32, I64, U8
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.simulation.chance import draw

LETTERS = np.frombuffer(b"ACGT", np.uint8)
BIN_BITS = 9
ALWAYS = 255
# A molecule's random streams from here on belong to its SNPs.
_SITE_STREAMS = 1 << 20


class Variants(NamedTuple):
    """The SNPs as the kernels read them."""

    position: I64  # ascending, and closed by one past the genome's end
    first_in_bin: I32  # the first SNP at or after each multiple of 2**BIN_BITS
    ref: U8
    alt: U8
    alt_chance: U8  # [site, 2 * donor + haplotype]: how often it shows ALT, out of ALWAYS
    error: int  # the chance that a base is replaced, out of 2**16


def coded(letters: bytes) -> U8:
    return np.searchsorted(LETTERS, np.frombuffer(letters, np.uint8)).astype(np.uint8)


@inline
def reference_word(position: int) -> int:
    """The 16 bases around a position. As a function of it, the genome takes no memory."""
    return draw(0, position >> 4)


@lean_kernel
def _fill_reference(positions: I64, bases: U8) -> None:
    for i in range(len(positions)):
        bases[i] = (reference_word(positions[i]) >> (2 * (positions[i] & 15))) & 3


def reference_bases(positions: I64) -> U8:
    bases = np.empty(len(positions), np.uint8)
    _fill_reference(positions, bases)
    return bases


@inline
def first_site(positions: I64, first_in_bin: I32, position: int) -> int:
    site = np.int64(first_in_bin[position >> BIN_BITS])
    while positions[site] < position:
        site += 1
    return site  # type: ignore[return-value]


@inline
def binned_quality(byte: int) -> int:
    """A NovaSeq's three Phred scores. As in the paper, errors take no notice of them."""
    return 11 if byte < 5 else 25 if byte < 15 else 37


@inline
def site_call(
    key: int, site: int, ref: int, alt: int, alt_chance: int, error: int
) -> tuple[int, int]:
    """The base and quality at a SNP, which all reads of the molecule share."""
    bits = draw(key, _SITE_STREAMS + site)
    base = alt if ((bits & 0xFFFF) * ALWAYS) >> 16 < alt_chance else ref
    if (bits >> 16) & 0xFFFF < error:
        base = (bits >> 32) & 3
    return base, binned_quality((bits >> 40) & 0xFF)
