"""The records that the kernels pass along, and the rules for joining them."""

from typing import Any

import numpy as np

from ambiscope.base.counts import OUTSIDE, UNNAMED
from ambiscope.core.jit import inline

# Reads with one barcode and UMI are one molecule while each starts within this of the others' end.
MAX_GAP = 100_000
# Bases further than this from a read's start are not used. So a read reaches only so far ahead,
# which is what lets a file be split anywhere.
MAX_READ_SPAN = 1_000_000
MAX_FRAGMENT = 5_000

# One item of an array of any of these kinds, which a kernel changes in place.
Record = Any

# A read, or the reads of one molecule so far. Places are a contig shifted by 32, plus a position.
ROW = np.dtype(
    [
        ("key", np.int64),  # a fingerprint of the barcode with the UMI, or fragment and extent
        ("start", np.int64),
        ("reach", np.int64),  # the last place at which another read of the molecule may start
        ("barcode", np.int32),
        ("feature", np.int32),
        ("votes", np.int32),  # the first of a list that descends by site, or END
        ("marks", np.int32),
    ],
    align=True,
)
EXONIC, INTRONIC, MITOCHONDRIAL = 1, 2, 4

# The passing bases of one row at one site: how many are A, C, G and T, and the best Phred of each.
VOTE = np.dtype(
    [("site", np.int32), ("next", np.int32), ("count", np.uint16, 4), ("quality", np.uint8, 4)],
    align=True,
)
END = -1

# A call is a site, an allele and a Phred score in one number.
CALL_SITE, CALL_ALLELE = 10, 8  # shifts
# A finished molecule with a call.
MOLECULE = np.dtype(
    [("barcode", np.int32), ("feature", np.int32), ("n_calls", np.int32), ("layer", np.int32)]
)

# An entry is a barcode, a feature and a small count for each of three layers, in one number.
# A fragment's entry has its extent in place of the counts.
LAYER_BITS = 6
LAYER_FULL = (1 << LAYER_BITS) - 1
ENTRY_FEATURE = 3 * LAYER_BITS  # shifts
ENTRY_BARCODE = ENTRY_FEATURE + 21
FEATURE_MASK = (1 << ENTRY_BARCODE - ENTRY_FEATURE) - 1
MAX_BARCODES = 16_000_000

# A row's feature when its reads name different ones. It ends as UNNAMED.
CONFLICT = -3


@inline
def join_features(a: int, b: int) -> int:
    """A name outweighs UNNAMED, which outweighs OUTSIDE. The order of joining does not matter."""
    if a == b or b == OUTSIDE:
        return a
    if a == OUTSIDE or a == UNNAMED:  # noqa: SIM109
        return b
    return a if b == UNNAMED else CONFLICT
