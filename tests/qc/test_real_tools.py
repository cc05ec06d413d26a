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


def read(file, tool, calls):
    """`calls` are the singlets, doublets and ambiguous droplets, as awk counts them."""
    verdicts = read_verdicts(FOLDER / file, file)
    assert verdicts.tool == tool
    assert tuple(map(verdicts.calls.count, ("singlet", "doublet", "ambiguous"))) == calls
    return verdicts


@pytest.mark.parametrize(
    ("file", "tool", "calls"),
    [
        ("ambimux.summary.txt", "ambimux", (71, 3, 6)),
        ("vireo.donor_ids.tsv", "vireo", (71, 4, 13)),
        ("demuxlet.best", "demuxlet", (48, 33, 0)),
        ("popscle.best", "demuxlet", (62, 13, 5)),
    ],
)
def test_with_genotypes_singlets_get_their_true_donors(file, tool, calls):
    verdicts = read(file, tool, calls)
    truth = pd.read_csv(FOLDER / "truth.tsv", sep="\t", index_col="barcode").loc[verdicts.barcodes]
    singlets = truth.assign(theirs=verdicts.donors).query("kind == 'singlet'").dropna()
    assert len(singlets) > 40
    assert singlets["theirs"].tolist() == singlets["donor"].tolist()


@pytest.mark.parametrize(
    ("file", "tool", "calls", "prefix", "sizes"),
    [
        ("vireo-no-genotypes.donor_ids.tsv", "vireo", (74, 2, 12), "donor", [17, 10, 20, 27]),
        ("freemuxlet.clust1.samples.gz", "freemuxlet", (77, 0, 4), "", [24, 16, 22, 15]),
    ],
)
def test_without_genotypes_singlets_get_the_tools_clusters(file, tool, calls, prefix, sizes):
    """In so small a pool, the tools' clusters are not quite the donors."""
    clusters = Counter(filter(None, read(file, tool, calls).donors))
    assert clusters == {f"{prefix}{number}": size for number, size in enumerate(sizes)}
