"""The files in other_tools/ are unedited results of the real programs.

They ran on a pool of `simulate --fastq` that STARsolo and bwa had aligned: 72 singlets and 8
doublets of four donors, and 8 empty droplets. The programs were vireo 0.5.9 and, by commit,
ambimux 11f55af, demuxlet f5044eb and popscle da70fc7.
"""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from ambiscope.qc.other_tools import read_verdicts

FOLDER = Path(__file__).with_name("other_tools")
NAMED = {f"donor{i}" for i in range(1, 5)}


# The singlets, doublets and ambiguous droplets were counted in each file with awk.
@pytest.mark.parametrize(
    ("file", "tool", "calls", "donors"),
    [
        ("ambimux.summary.txt", "ambimux", (71, 3, 6), NAMED),
        ("vireo.donor_ids.tsv", "vireo", (71, 4, 13), NAMED),
        ("vireo-no-genotypes.donor_ids.tsv", "vireo", (74, 2, 12), {f"donor{i}" for i in "0123"}),
        ("demuxlet.best", "demuxlet", (48, 33, 0), NAMED),
        ("popscle.best", "demuxlet", (62, 13, 5), NAMED),
        ("freemuxlet.clust1.samples.gz", "freemuxlet", (77, 0, 4), set("0123")),
    ],
)
def test_a_real_tools_calls_are_read(file, tool, calls, donors):
    read = read_verdicts(FOLDER / file, file)
    assert read.tool == tool
    assert tuple(map(Counter(read.calls).__getitem__, ("singlet", "doublet", "ambiguous"))) == calls

    truth = pd.read_csv(FOLDER / "truth.tsv", sep="\t", index_col="barcode").loc[read.barcodes]
    singlets = truth.assign(theirs=read.donors).query("kind == 'singlet'").dropna()
    pairs = set(zip(singlets["theirs"], singlets["donor"], strict=True))
    assert {theirs for theirs, _ in pairs} == donors
    assert len(pairs) == len(NAMED)
    assert donors != NAMED or all(theirs == true for theirs, true in pairs)
