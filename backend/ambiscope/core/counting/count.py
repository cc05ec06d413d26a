"""Counting whole files, or a sample of them, in one process."""

from dataclasses import dataclass, replace

import numpy as np

from ambiscope.base.counts import Counts, Modality, Sites
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting.alignments import ModalityAlignments, open_modalities
from ambiscope.core.counting.combine import SharedMoleculesError
from ambiscope.core.counting.merge import merge_tallies
from ambiscope.core.counting.reads import FATES
from ambiscope.core.counting.scan import scan_modality, shrinking_spans
from ambiscope.core.counting.tally import SpanTally
from ambiscope.core.counting.work import OnProgress, Work

SCAN_SHARE = 0.95  # of the progress bar


@dataclass(frozen=True)
class Sample:
    counts: Counts
    reads: dict[str, int]  # by what became of them; they add up to the reads that were seen
    share: float  # of the files' bytes that were read


def count_alignments(
    inputs: Inputs,
    settings: CountSettings,
    sites: Sites,
    threads: int,
    progress: Progress = silent,
) -> dict[Modality, Counts]:
    """Molecules, their calls at `sites` and their features, for each modality that has files."""
    return {
        alignments.modality: count_modality(
            plan_work(alignments, sites, threads), reporter(alignments, progress)
        )
        for alignments in open_modalities(inputs, settings)
    }


def plan_work(alignments: ModalityAlignments, sites: Sites, threads: int) -> Work:
    return Work(alignments, sites, threads, hold_all=alignments.files_overlap())


def reporter(alignments: ModalityAlignments, progress: Progress) -> OnProgress:
    return lambda done: progress(f"Counting {TRAITS[alignments.modality].label}", done)


def count_modality(work: Work, report: OnProgress) -> Counts:
    report(0)
    tasks = [
        (index, [span])
        for index, file in enumerate(work.alignments.files)
        for span in shrinking_spans(file, file.whole, work.threads)
    ]
    tallies = scan_modality(work, tasks, lambda done: report(SCAN_SHARE * done))
    return merge_or_recount(work, tallies, report)


def merge_or_recount(work: Work, tallies: list[SpanTally], report: OnProgress) -> Counts:
    try:
        return merge_tallies(work, tallies, lambda done: report(1 - (1 - SCAN_SHARE) * (1 - done)))
    except SharedMoleculesError:
        tallies.clear()
    return count_modality(replace(work, hold_all=True), report)


def sample_alignments(
    inputs: Inputs,
    settings: CountSettings,
    sites: Sites,
    threads: int = 1,
    windows: int = 48,
    window_bytes: int = 1 << 17,
    partial: bool = False,
) -> dict[Modality, Sample]:
    """Count small windows from across each file, in a time that does not grow with its size."""
    samples = {}
    for alignments in open_modalities(inputs, settings, partial):
        work = Work(alignments, sites, threads, hold_all=True)
        tasks = [
            (i, file.windows(windows, window_bytes)) for i, file in enumerate(alignments.files)
        ]
        tallies = scan_modality(work, tasks, lambda _: None)
        fates = np.sum([tally.fates for tally in tallies], axis=0)
        read = sum(alignments.files[i].size_of(span) for i, spans in tasks for span in spans)
        size = sum(file.size_of(file.whole) for file in alignments.files)
        samples[alignments.modality] = Sample(
            merge_tallies(work, tallies, lambda _: None),
            dict(zip(FATES, fates.tolist(), strict=True)),
            read / size if size else 1.0,
        )
    return samples
