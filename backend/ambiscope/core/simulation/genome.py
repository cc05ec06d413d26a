"""A made-up genome. Positions run on from one contig into the next."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I64, Array, Bool, starts_of
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.core.simulation.scenario import Scenario

EXONS = 6
MITO_GENES = (
    "ND1",
    "ND2",
    "CO1",
    "CO2",
    "ATP8",
    "ATP6",
    "CO3",
    "ND3",
    "ND4L",
    "ND4",
    "ND5",
    "ND6",
    "CYB",
)
MITO_LENGTH = 16_569
# Each gene and each peak lies in a stretch of at least this length, away from its ends.
_SLOT, _MARGIN = 12_500, 500


@dataclass(frozen=True)
class Features:
    """Genes or peaks, in the genome's order."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    spans: I64  # [feature, (start, end)]


@dataclass(frozen=True)
class Genome:
    contigs: tuple[str, ...]  # chrM is the last
    starts: I64  # per contig, and the genome's end
    genes: Features
    exons: I64  # [gene, exon, (start, end)]; those of a gene on chrM abut
    reverse: Bool  # per gene
    peaks: Features

    def locate(self, positions: Array) -> tuple[I64, I64]:
        """The contig of each position, and the position within it."""
        contig = np.searchsorted(self.starts, positions, side="right") - 1
        return contig, positions - self.starts[contig]

    def features(self, modality: Modality) -> Features:
        return {"genes": self.genes, "peaks": self.peaks}[TRAITS[modality].features]

    def on(self, contig: str, positions: Array) -> Bool:
        index = self.contigs.index(contig)
        start, end = self.starts[index : index + 2]
        inside: Bool = (start <= positions) & (positions < end)
        return inside

    def between(self, features: Features) -> I64:
        """The stretches [start, end) that are clear of the features; all of chrM comes last."""
        nuclear = features.spans[~self.on("chrM", features.spans[:, 0])]
        starts = np.sort(np.concatenate([self.starts[:-1], nuclear[:, 1]]))
        ends = np.sort(np.concatenate([self.starts[1:], nuclear[:, 0]]))
        # Where two features overlap, the stretch between them ends before it starts.
        return np.column_stack([starts + 20, ends - 20])[starts < ends]


def make_genome(
    scenario: Scenario, rng: Generator, ids: tuple[str, ...], names: tuple[str, ...]
) -> Genome:
    """A genome for these genes, of which the mitochondrial ones come last."""
    contigs, sizes = _nuclear_contigs(scenario)
    n_mito = sum(map(is_mito_gene, names))
    genes_on = _deal(len(ids) - n_mito, sizes)
    peaks_on = _deal(scenario.peaks, sizes)
    lengths = np.maximum(np.maximum(genes_on, peaks_on), 1) * _SLOT
    lengths = np.maximum(lengths, (sizes * scenario.genome_mb * 1e6).astype(np.int64))
    starts = starts_of(np.append(lengths, max(MITO_LENGTH, n_mito * 1250)))

    exons = np.concatenate(
        [_nuclear_exons(rng, _slots(starts, genes_on)), _mito_exons(starts[-2], n_mito)]
    )
    genes = Features(ids, names, np.column_stack([exons[:, 0, 0], exons[:, -1, 1]]))
    peaks = _peaks(rng, contigs, starts, peaks_on)
    return Genome((*contigs, "chrM"), starts, genes, exons, rng.random(len(ids)) < 0.5, peaks)


def is_mito_gene(name: str) -> bool:
    return name.upper().startswith("MT-")


def transcript_id(gene_id: str) -> str:
    """Each gene has one transcript."""
    return f"{gene_id}-201"


def gene_labels(genes: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Ids and names for made-up genes."""
    nuclear = (f"GENE{i + 1}" for i in range(genes - len(MITO_GENES)))
    ids = tuple(f"SIMG{i + 1:011}" for i in range(genes))
    return ids, (*nuclear, *(f"MT-{name}" for name in MITO_GENES))


def _nuclear_contigs(scenario: Scenario) -> tuple[list[str], F64]:
    names = [f"chr{i}" if i <= 22 else f"scaffold{i}" for i in range(1, scenario.contigs + 1)]
    sizes = np.linspace(2.5, 0.5, len(names))
    if scenario.allele_quirks:
        names += ["chrX", "chrY"]
        sizes = np.append(sizes, np.array([0.05, 0.005]) * sizes.sum())
    return names, sizes / sizes.sum()


def _deal(items: int, shares: F64) -> I64:
    dealt: I64 = np.rint(np.cumsum(np.append(0, shares)) * items).astype(np.int64)
    return dealt[1:] - dealt[:-1]


def _slots(starts: I64, per_contig: I64) -> I64:
    """The starts of evenly spaced slots, so many on each contig."""
    contig = np.repeat(np.arange(len(per_contig)), per_contig)
    nth = np.arange(len(contig)) - starts_of(per_contig)[contig]
    slots: I64 = starts[contig] + nth * np.diff(starts)[contig] // per_contig[contig]
    return slots


def _nuclear_exons(rng: Generator, slots: I64) -> I64:
    # No exon is shorter than a read, so that a read crosses one junction at most.
    steps = rng.integers((_MARGIN, 100), (1500, 450), (len(slots), EXONS, 2))
    edges: I64 = slots[:, None] + np.cumsum(steps.reshape(len(slots), -1), axis=1)
    return edges.reshape(steps.shape)


def _mito_exons(start: int, genes: int) -> I64:
    first: I64 = start + 50 + 1250 * np.arange(genes)[:, None] + 200 * np.arange(EXONS)
    return np.stack([first, first + 200], axis=2)


def _peaks(rng: Generator, contigs: list[str], starts: I64, per_contig: I64) -> Features:
    slots = _slots(starts, per_contig)
    first = slots + rng.integers(_MARGIN, _SLOT - 2000, len(slots))
    spans = np.column_stack([first, first + rng.integers(600, 1400, len(slots))])
    contig = np.repeat(np.arange(len(contigs)), per_contig)
    local = (spans - starts[contig, None]).tolist()
    names = tuple(f"{contigs[c]}:{a}-{b}" for c, (a, b) in zip(contig, local, strict=True))
    return Features(names, names, spans)
