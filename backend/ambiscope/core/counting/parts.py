"""Counting in parts, so that several workers can share a large file and resume after a failure."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ambiscope.base.counts import Counts, Modality, Sites
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting.alignments import ModalityAlignments, open_modalities
from ambiscope.core.counting.combine import combine_tallies
from ambiscope.core.counting.count import SCAN_SHARE, merge_or_recount, plan_work, reporter
from ambiscope.core.counting.part_file import (
    Part,
    bad_parts,
    load_contents,
    load_tallies,
    save_part,
)
from ambiscope.core.counting.scan import scan_modality, shrinking_spans
from ambiscope.core.counting.tally import SpanTally
from ambiscope.core.counting.work import OnProgress, Work
from ambiscope.core.threads import map_threads

PART_BYTES = 256 << 20
_MOST_AT_ONCE = 8


def plan_parts(inputs: Inputs, settings: CountSettings, part_bytes: int = PART_BYTES) -> list[Part]:
    """Parts of at most about `part_bytes` that hold every read once. Refuses unusable files."""
    parts = []
    for alignments in open_modalities(inputs, settings):
        modality = alignments.modality
        for index, file in enumerate(alignments.files):
            count = file.size_of(file.whole) // part_bytes + 1
            for span in file.split(file.whole, [i / count for i in range(1, count)]):
                parts.append(
                    Part(modality=modality, file=index, span=span, size=file.size_of(span))
                )
    return parts


def count_part(
    inputs: Inputs,
    settings: CountSettings,
    sites: Sites,
    part: Part,
    out: Path,
    threads: int = 1,
    progress: Progress = silent,
) -> None:
    """Count a part into the file `out`, which appears whole or not at all."""
    alignments = ModalityAlignments(part.modality, inputs, settings)
    spans = shrinking_spans(alignments.files[part.file], part.span, threads)
    tasks = [(part.file, [span]) for span in spans]
    tallies = scan_modality(
        plan_work(alignments, sites, threads), tasks, reporter(alignments, progress)
    )
    save_part(out, part, _digest(alignments, settings, sites), tallies)


def merge_parts(
    inputs: Inputs,
    settings: CountSettings,
    sites: Sites,
    files: Sequence[Path],
    threads: int = 1,
    progress: Progress = silent,
) -> dict[Modality, Counts]:
    """Exactly what `count_alignments` gives, from the files of all parts in any order."""
    contents = [load_contents(path) for path in files]
    merged = {}
    for alignments in open_modalities(inputs, settings):
        work, report = plan_work(alignments, sites, threads), reporter(alignments, progress)
        digest = _digest(alignments, settings, sites)
        tallies = []
        for index, file in enumerate(alignments.files):
            own = sorted(
                (found.part.span, path)
                for found, path in zip(contents, files, strict=True)
                if (found.part.modality, found.part.file, found.digest)
                == (alignments.modality, index, digest)
            )
            if not file.is_covered_by([span for span, _ in own]):
                raise bad_parts(file.path, "do not add up to this file with these settings")
            tallies += _load(work, [path for _, path in own], report)
        merged[alignments.modality] = merge_or_recount(work, tallies, report)
    return merged


def _load(work: Work, paths: list[Path], report: OnProgress) -> list[SpanTally]:
    """Every part lists its own barcodes, so many parts are combined a few at a time."""
    report(SCAN_SHARE)
    if len(paths) <= _MOST_AT_ONCE:
        loaded = map_threads(lambda path: load_tallies(path, work.shelf), paths, work.threads)
        return [tally for tallies in loaded for tally in tallies]
    size = max(math.ceil(len(paths) / _MOST_AT_ONCE), _MOST_AT_ONCE)
    groups = (paths[first : first + size] for first in range(0, len(paths), size))
    return [combine_tallies(work, _load(work, group, report)) for group in groups]


def _digest(alignments: ModalityAlignments, settings: CountSettings, sites: Sites) -> str:
    """Of what the numbers in a part refer to, so that parts of another run are never merged."""
    chosen = [getattr(settings, name) for name in CountSettings.model_fields]
    sizes = [file.size for file in alignments.files] + [
        p.stat().st_size for p in alignments.annotation_paths
    ]
    digest = hashlib.sha256(repr((chosen, sizes, sites.contigs)).encode())
    for column in (sites.contig, sites.position, sites.ref, sites.alt):
        digest.update(np.ascontiguousarray(column).data)
    return digest.hexdigest()
