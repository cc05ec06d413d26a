"""Where each gene starts, which QTL mapping needs and a run does not keep."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.study_folder import GENE_STARTS
from ambiscope.core.inputs.annotations.intervals import read_gtf
from ambiscope.study.members import Member


def write_gene_starts(members: Sequence[Member], folder: Path) -> None:
    """From the first GTF of the sheet, if it has one."""
    (folder / GENE_STARTS).unlink(missing_ok=True)
    gtf = next((m.inputs.gtf for m in members if m.inputs.gtf and m.inputs.gtf.is_file()), None)
    if gtf is None:
        return
    genes = read_gtf(gtf)
    parts = genes.parts
    lines = pd.DataFrame(
        {"contig": parts.contig, "start": parts.start, "end": parts.end, "strand": genes.strand}
    )
    how = {"contig": "first", "start": "min", "end": "max", "strand": "first"}
    spans = lines.groupby(genes.gene).agg(how)
    table = {
        "id": np.array(genes.ids)[spans.index],
        "contig": np.array(parts.contigs)[spans["contig"]],
        "start": np.where(spans["strand"] == 1, spans["end"] - 1, spans["start"]),
    }
    pd.DataFrame(table).to_csv(folder / GENE_STARTS, sep="\t", index=False)
