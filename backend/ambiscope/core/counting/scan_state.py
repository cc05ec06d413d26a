"""What the scanning kernel is told, and what it keeps between calls."""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import I64, U8, Array
from ambiscope.core.counting.chromatin import TssTrack
from ambiscope.core.counting.prefetch import AHEAD
from ambiscope.core.counting.tracks import Track

NO_FEATURES, GENES_FROM_TAGS, GENES_FROM_TRACK, PEAKS = range(4)
SENSE, ANTISENSE, UNSTRANDED = range(3)

# One of a file's contigs.
CONTIG_PLACES = np.dtype(
    [
        ("shared", np.int64),  # its first place, in the numbering that all files share
        (
            "sites",
            np.int64,
        ),  # the same in each list that reads are looked up in; negative if absent
        ("features", np.int64),
        ("excluded", np.int64),
        ("is_oligo", np.int64),  # it is an antibody's or a sample's tag, and not of the genome
        ("tss", np.int64),
        ("marks", np.int64),  # that its rows get
        ("used", np.int64),  # set by the scan once a read passes
    ]
)

STATE = np.dtype(
    [
        ("min_mapq", np.int64),
        ("rescues", np.bool_),  # whether a multimapper counts if its tags name a gene
        ("never_rescued", np.int64),  # the flags that rule that out
        ("min_quality", np.int64),
        ("features", np.int64),  # where they come from
        ("strand", np.int64),
        ("enough_tags", np.int64),  # the slots after which a read's other tags do not matter
        ("naming", np.int64),  # what the reads' names hold
        ("umi_in_name", np.bool_),
        ("by_umi", np.bool_),  # or else by fragment
        ("zero_is_missing", np.bool_),  # as a barcode
        # The scan changes the fields below.
        ("at", np.int64),  # the next record in the buffer
        ("first", np.int64),  # the places of the span's reads, in the file's own numbering
        ("last", np.int64),
        ("n_rows", np.int64),
        ("n_votes", np.int64),
        ("n_bases", np.int64),  # of the last read, which may need as many votes
        ("rescued", np.bool_),  # whether that read's bases are not to be used
        ("site", np.int64),  # where the last look-ups ended, and the next ones begin
        ("excluded", np.int64),
        ("tss", np.int64),
        ("stretch", np.int64, 2),
        ("n_waiting", np.int64),  # the last rows, whose barcodes have no numbers yet
        (
            "waiting",
            np.int64,
            (AHEAD, 3),
        ),  # their fingerprints, and where their text starts and ends
    ],
    align=True,
)


class Lookup(NamedTuple):
    """What a file's reads are looked up in."""

    contigs: Array  # CONTIG_PLACES
    sites: I64  # places, then LAST_PLACE
    features: Track
    excluded: Track
    tss: TssTrack
    tag_slots: U8
