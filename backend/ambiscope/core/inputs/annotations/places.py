"""Where a run's genes start and its peaks lie. A feature of unknown place has the contig -1."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ambiscope.base.counts import FeatureCounts
from ambiscope.core.inputs.annotations.intervals import PEAK_NAME, Genes, Intervals

_VERSION = re.compile(r"^(ENS\w+)\.\d+$")


def feature_places(features: FeatureCounts) -> Intervals:
    """By Cell Ranger ARC's intervals, which for a gene span its starts, or by the peaks' names."""
    contigs: dict[str, int] = {}
    places = np.full((len(features.ids), 3), -1, np.int64)
    are_peaks = all(map(PEAK_NAME.fullmatch, features.ids))  # a gene may be called RP11-34-13
    for at, text in enumerate(features.ids if are_peaks else features.tags.get("interval", ())):
        if found := PEAK_NAME.fullmatch(text):
            places[at] = contigs.setdefault(found[1], len(contigs)), int(found[2]), int(found[3])
    return Intervals(tuple(contigs), places[:, 0].astype(np.int32), places[:, 1], places[:, 2])


def gene_starts(genes: Genes) -> Intervals:
    """Each gene's first base, on the contig and the strand of its first line."""
    parts, first = genes.parts, np.unique(genes.gene, return_index=True)[1]
    own = parts.contig == parts.contig[first][genes.gene]  # X and Y share some genes
    low, high = parts.start[first], parts.end[first]
    np.minimum.at(low, genes.gene[own], parts.start[own])
    np.maximum.at(high, genes.gene[own], parts.end[own])
    start = np.where(genes.strand[first] == 1, high - 1, low)
    return replace(parts, contig=parts.contig[first], start=start, end=start + 1)


def starts_in_gtf(features: FeatureCounts, genes: Genes) -> Intervals:
    """By ID, whatever its version, or by a name that only one gene has."""
    uses = Counter(genes.names)
    known = {name: at for at, name in enumerate(genes.names) if uses[name] == 1}
    known |= {_VERSION.sub(r"\1", gene): at for at, gene in enumerate(genes.ids)}
    labels = zip(features.ids, features.names, strict=True)
    rows = np.array([known.get(_VERSION.sub(r"\1", id_), known.get(n, -1)) for id_, n in labels])
    starts = gene_starts(genes).take(rows.clip(0))
    return replace(starts, contig=np.where(rows >= 0, starts.contig, np.int32(-1)))
