"""One set of clusters for all libraries: found in a sample of the singlets, and given to all."""

from typing import Literal

import numpy as np
from scipy import sparse

from ambiscope.base.arrays import I64
from ambiscope.base.counts import Modality
from ambiscope.base.progress import Progress
from ambiscope.base.run_folder import Run
from ambiscope.core.cell_types import MOST_CELLS, MOST_ENTRIES, find_types, numbered_by_size
from ambiscope.core.sparse import CountMatrix
from ambiscope.qc.droplets import Groups
from ambiscope.qc.study.columns import save_labels
from ambiscope.qc.study.counts import StudyCounts
from ambiscope.qc.study.reader import Study

_STAGE = "Clustering the cells"
_STRETCHES = 16  # of each library's singlets, since neighbours on disk are quick to read


def share_clusters(
    study: Study, threads: int, progress: Progress
) -> Modality | Literal["cell types"] | None:
    """Replace the runs' clusters in the study's folder. Gives what the new ones come from."""
    if all(Run(d.run.folder).summary.inputs.get("cell_types") for d in study.libraries.values()):
        return "cell types"
    code, names, modality = np.full(len(study), -1), tuple[str, ...](), None
    if study.counted:
        sizes = [sum(m in r.modalities for r in study.records.values()) for m in study.counted]
        modality = study.counted[int(np.argmax(sizes))]
        code = _find(StudyCounts(study, modality), threads, progress)
        code, names = numbered_by_size(code, study.singlet)
    save_labels(study.folder, "cluster", Groups(names, np.where(code < 0, len(names), code)))
    return modality if names else None


def _find(counts: StudyCounts, threads: int, progress: Progress) -> I64:
    """Each droplet's cluster, or -1 if it is empty or has no counts."""
    study, code = counts.study, np.full(len(counts.study), -1)
    blocks, sampled = [], []
    for number, library in enumerate(counts.libraries):
        progress(_STAGE, 0.1 * number / len(counts.libraries))
        for rows, block in counts.blocks(library, _sample(counts, library), ["corrected"]):
            blocks.append(block["corrected"])
            sampled.append(study.rows[library].start + rows)
    if not blocks:
        return code
    sample, cells = sparse.vstack(blocks, "csr"), np.concatenate(sampled)
    blocks.clear()
    channel = study.library.code[cells] * (len(study.capture.names) + 1) + study.capture.code[cells]
    batches = [channel, study.donor.code[cells]]
    types = find_types(CountMatrix.from_scipy(sample), batches, counts.modality, threads)
    for number, library in enumerate(counts.libraries):
        progress(_STAGE, 0.3 + 0.7 * number / len(counts.libraries))
        filled = np.flatnonzero(~study.libraries[library].call.among(["empty"]))
        for rows, block in counts.blocks(library, filled, ["corrected"]):
            cells = study.rows[library].start + rows
            code[cells] = types.assign(CountMatrix.from_scipy(block["corrected"]))
    return code


def _sample(counts: StudyCounts, library: str) -> I64:
    droplets = counts.study.libraries[library]
    singlets = np.flatnonzero(droplets.singlet)
    if not len(singlets):
        return singlets
    entries = counts.entries(library)[singlets].mean()
    most = min(MOST_CELLS, MOST_ENTRIES / max(entries, 1)) / len(counts.libraries)
    each = int(np.ceil(most / _STRETCHES))
    # Barcodes may stand for wells, so each library's stretches start elsewhere.
    start = np.random.default_rng(counts.libraries.index(library)).integers(len(singlets))
    stretches = np.array_split(np.roll(singlets, start), _STRETCHES)
    return np.sort(np.concatenate([stretch[:each] for stretch in stretches]))
