"""One set of peaks for libraries that have each called their own."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.base.counts import FeatureCounts
from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress, as_share_of
from ambiscope.base.study_folder import CONSENSUS, PEAKS, LibraryRecord
from ambiscope.base.summary import Finding
from ambiscope.core.inputs.annotations.intervals import merge_overlaps
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.loading.membership import peak_places
from ambiscope.qc.study.counts import run_features, save_recount
from ambiscope.study.members import Member, as_problem

_POSITION = (1 << 32) - 1


class _Consensus:
    """The union of peaks, with overlaps made one. A place is a contig's number above a position."""

    def __init__(self) -> None:
        self.contigs: list[str] = []
        self.start = self.end = np.empty(0, np.int64)

    def _places(self, peaks: FeatureCounts) -> tuple[I64, I64]:
        if not (places := peak_places(peaks)):
            cause = "Its peaks are not named by their place, as in chr1:100-600."
            raise InputError("peaks_not_counted", None, cause, "Run it with a BED file of peaks.")
        names, start, end = map(np.array, zip(*places, strict=True))
        own = list(dict.fromkeys(names.tolist()))
        self.contigs += [
            n for n, at in zip(own, match_contigs(own, self.contigs), strict=True) if at < 0
        ]
        lanes = dict(zip(own, match_contigs(own, self.contigs).tolist(), strict=True))
        lane = np.array([lanes[name] for name in names.tolist()]) << 32
        return lane + start, lane + end

    def add(self, peaks: FeatureCounts) -> None:
        start, end = self._places(peaks)
        self.start, self.end = merge_overlaps(
            np.append(self.start, start), np.append(self.end, end)
        )

    def holding(self, peaks: FeatureCounts) -> I64:
        """The consensus peak that each of these lies in."""
        return np.searchsorted(self.start, self._places(peaks)[0], "right") - 1

    def as_bed(self) -> str:
        return "".join(
            f"{self.contigs[start >> 32]}\t{start & _POSITION}\t{end & _POSITION}\n"
            for start, end in zip(self.start.tolist(), self.end.tolist(), strict=True)
        )


def share_peaks(
    libraries: Sequence[tuple[Member, LibraryRecord]],
    folder: Path,
    threads: int,
    progress: Progress,
) -> list[Finding]:
    """Sets each record's `recount`. One that cannot be counted again loses its ATAC counts:
    zeros in the peaks that it did not call would pass for closed chromatin.
    """
    atac = [(m, m.run, record) for m, record in libraries if m.run and "atac" in record.modalities]
    folder = folder / PEAKS
    if len({hash(frozenset(run_features(run, "atac").ids)) for _, run, _ in atac}) < 2:
        shutil.rmtree(folder, ignore_errors=True)
        return []
    from ambiscope.study.recount import recount  # which loads the kernels of counting

    consensus, alerts = _Consensus(), []
    for _, run, _ in atac:
        if peak_places(peaks := run_features(run, "atac")):
            consensus.add(peaks)
    bed = consensus.as_bed()
    digest = hashlib.blake2s(bed.encode(), digest_size=4).hexdigest()
    folder.mkdir(exist_ok=True)
    (folder / CONSENSUS).unlink(missing_ok=True)
    (folder / CONSENSUS).write_text(bed, "utf-8")
    for number, (member, run, record) in enumerate(atac):
        report = as_share_of(progress, "Counting on consensus peaks", number, len(atac))
        path = folder / f"{record.mark}-{digest}.npz"
        try:
            if not path.exists():
                holding = consensus.holding(run_features(run, "atac"))
                layers = recount(run, member.inputs, folder / CONSENSUS, holding, threads, report)
                save_recount(path, *layers)
            record.recount = path.name
        except InputError as error:
            record.modalities.remove("atac")
            alerts.append(_not_counted(member.name, as_problem(error)))
    used = {CONSENSUS, *(record.recount for *_, record in atac)}
    for path in folder.iterdir():
        if path.name not in used:
            path.unlink()
    return alerts


def _not_counted(library: str, problem: Finding) -> Finding:
    return Finding(
        code="peaks_not_counted",
        message=f"The libraries' peaks differ, and {library} could not be counted on shared ones.",
        cause=f"{problem.file}: {problem.message}" if problem.file else problem.message,
        remedy=problem.remedy,
    )
