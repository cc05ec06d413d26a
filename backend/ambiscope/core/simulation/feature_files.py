"""The genes, the peaks and their raw matrix as files."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I64, Bytes
from ambiscope.base.counts import FeatureCounts, Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.correction.tenx import write_h5
from ambiscope.core.simulation.genome import Genome, transcript_id
from ambiscope.core.sparse import CountMatrix


def write_gtf(path: Path, genome: Genome) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(_gtf_lines(genome))


def _gtf_lines(genome: Genome) -> Iterator[str]:
    genes = genome.genes
    contig, _ = genome.locate(genes.spans[:, 0])
    for i, exons in enumerate((genome.exons - genome.starts[contig, None, None]).tolist()):
        name, strand = genome.contigs[contig[i]], "-" if genome.reverse[i] else "+"
        span = (exons[0][0], exons[-1][1])
        of_gene = f'gene_id "{genes.ids[i]}"; gene_type "protein_coding"; '
        of_gene += f'gene_name "{genes.names[i]}";'
        of_transcript = f'{of_gene} transcript_id "{transcript_id(genes.ids[i])}"; tag "basic";'
        rows = [("gene", span, of_gene), ("transcript", span, of_transcript)]
        in_order = [span] if name == "chrM" else exons[:: -1 if genome.reverse[i] else 1]
        for n, exon in enumerate(in_order, 1):
            of_exon = f'{of_transcript} exon_number {n}; exon_id "{genes.ids[i]}-E{n}";'
            rows.append(("exon", exon, of_exon))
        for kind, (start, end), attributes in rows:
            yield f"{name}\tambiscope\t{kind}\t{start + 1}\t{end}\t.\t{strand}\t.\t{attributes}\n"


def write_peaks(path: Path, genome: Genome, spans: I64) -> None:
    contig, start = genome.locate(spans[:, 0])
    rows = zip(contig, start, start + np.diff(spans)[:, 0], strict=True)
    path.write_text("".join(f"{genome.contigs[c]}\t{a}\t{b}\n" for c, a, b in rows), "utf-8")


def write_matrix(
    path: Path,
    barcodes: Bytes,
    counts: Mapping[Modality, FeatureCounts],
    threads: int,
    report: Callable[[float], None],
    surface: FeatureCounts | None = None,
) -> None:
    """Counts of one layer, with each barcode's genes before its peaks.

    As in Cell Ranger ARC, a peak counts cut sites. A simulated fragment has both in its peak.
    """
    start = sum((c.start for c in counts.values()), np.zeros(len(barcodes) + 1, np.int64))
    feature, count = np.empty((2, start[-1]), np.int32)
    filled, n_features = start[:-1].copy(), 0
    for m, part in counts.items():
        lengths = np.diff(part.start)
        places = np.repeat(filled - part.start[:-1], lengths)
        places += np.arange(len(places))
        feature[places] = part.feature + n_features
        count[places] = part.counts[:, 0] * (2 if TRAITS[m].features == "peaks" else 1)
        filled += lengths
        n_features += len(part.ids)
    matrix = CountMatrix(start, feature, count, n_features)
    table = Labelled.of(matrix, barcodes, counts)
    write_h5(path, table.followed_by(surface) if surface else table, threads, report)
