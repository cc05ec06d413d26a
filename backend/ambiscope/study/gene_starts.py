"""Where each gene starts, which QTL mapping needs and a run does not keep."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.study_folder import GENE_STARTS
from ambiscope.core.inputs.annotations.intervals import read_gtf
from ambiscope.core.inputs.annotations.places import gene_starts
from ambiscope.study.members import Member


def write_gene_starts(members: Sequence[Member], folder: Path) -> None:
    """From the first GTF of the sheet, if it has one."""
    (folder / GENE_STARTS).unlink(missing_ok=True)
    gtf = next((m.inputs.gtf for m in members if m.inputs.gtf and m.inputs.gtf.is_file()), None)
    if gtf is None:
        return
    genes = read_gtf(gtf)
    starts = gene_starts(genes)
    contigs = np.array(starts.contigs)[starts.contig]
    table = {"id": genes.ids, "contig": contigs, "start": starts.start}
    pd.DataFrame(table).to_csv(folder / GENE_STARTS, sep="\t", index=False)
