"""Doublets from places that have more fragments than a nucleus has copies."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.counting.fragments import count_fragments
from ambiscope.core.model.doublets.from_overlaps import Overlaps
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.params import ONE_TYPE, OUTLIER_SHARE
from benchmarks.nuclei import write_nuclei
from tests.counting.files import count, write_bed
from tests.counting.test_chromatin import write_pairs

PEAKS = [("chr1", at, at + 1000) for at in range(2000, 30_000, 2000)] + [("chrM", 100, 1100)]


def counted(folder, fragments):
    """Each barcode's crowded peaks, which a BAM and a fragments file in any order must agree on."""
    peaks, file = write_bed(folder / "peaks.bed", PEAKS), folder / "fragments.tsv"
    lines = ["\t".join(map(str, each)) + "\n" for each in fragments]
    file.write_text("".join(random.Random(0).sample(lines, len(lines))))
    from_file, from_bam = (
        dict(zip(each.barcodes.astype(str), each.modalities["atac"].crowded_peaks, strict=True))
        for each in (
            count_fragments(Inputs(fragments=file, peaks=peaks), 2),
            count(atac_bam=write_pairs(folder / "a.bam", fragments), peaks=peaks, threads=2),
        )
    )
    assert from_file == from_bam
    return from_file


def test_crowded_peaks_are_those_that_a_pileup_finds(tmp_path):
    rng, fragments = random.Random(1), set()
    for _ in range(900):
        contig, peak, _ = rng.choice(PEAKS)
        start = peak + 8 * rng.randrange(100) + (contig == "chrM") * 4
        fragments.add((contig, start, start + 8 * rng.randrange(4, 25), f"B{rng.randrange(12)}"))
    pileup = Counter(
        (barcode, at) for on, a, b, barcode in fragments if on == "chr1" for at in range(a, b)
    )
    crowded = {(barcode, at // 2000) for (barcode, at), depth in pileup.items() if depth > 2}
    assert 20 < len(crowded) < 120
    assert counted(tmp_path, sorted(fragments)) == Counter(barcode for barcode, _ in crowded)


def test_neighbours_and_repeats_are_not_crowded(tmp_path):
    barcodes, fragments = [f"B{number}" for number in range(150)], []
    for barcode in barcodes:
        for _, peak, _ in PEAKS[:13]:  # two copies, each cut in two
            cuts = [(0, 101), (101, 300), (20, 101), (101, 250)]
            fragments += [("chr1", peak + a, peak + b, barcode) for a, b in cuts]
        fragments += [("chr1", 28_000 + at, 28_200 + at, barcode) for at in (0, 30, 60)]
    fragments.append(("chr1", 2050, 2150, "B7"))
    assert counted(tmp_path, fragments) == dict.fromkeys(barcodes, 0) | {"B7": 1}


@pytest.mark.parametrize("copies", [2, 8])
def test_two_like_nuclei_are_a_doublet_but_soup_and_many_copies_are_not(tmp_path, copies):
    inputs, truth = write_nuclei(tmp_path, 2, 300, 2000, types=3, depth=1500, copies=copies)
    fit = fit_model(count_fragments(inputs, 1), None, Settings())
    both = truth.merge(pd.DataFrame(fit.droplets))
    assert not (both.call[both.kind != "doublet"] == "doublet").any()
    assert (both.call[both.kind.isin(["singlet", "soupy"])] == "singlet").mean() > 0.97
    alike = both.call[(both.kind == "doublet") & both.alike] == "doublet"
    assert len(alike) > 5
    assert alike.mean() > 0.7 if copies == 2 else not alike.any()


def test_the_likelihood_and_its_slopes_are_those_of_a_negative_binomial():
    rng, n = np.random.default_rng(0), 40
    crowded, cluster = rng.poisson(rng.uniform(0, 30, n)), rng.integers(2, size=n)
    log_depth, rho = rng.normal(0, 0.5, n), rng.uniform(0, 1, (5, n))
    overlaps = Overlaps(crowded, log_depth, cluster, rho)

    def plain(x):
        floor, shape = special.expit(x[2] + np.log(OUTLIER_SHARE)), np.exp(-x[3]) / ONE_TYPE
        scale = np.exp(x[0] + x[4:][cluster] + (3 + x[1]) * log_depth)
        mean = scale * (floor + (1 - floor) * overlaps.possible)
        chance = stats.nbinom.pmf(crowded, shape, shape / (shape + mean)).mean(axis=1)
        return np.log(chance) + special.gammaln(crowded + 1)

    at = np.array([2.5, -0.4, 1.5, 0.3, 0.2, -0.2])
    value, slopes = overlaps.log_likelihoods(at)
    differences = [(plain(at + e) - plain(at - e)) / 2e-5 for e in 1e-5 * np.eye(4, 6)]
    np.testing.assert_allclose(value, plain(at), atol=1e-9)
    np.testing.assert_allclose(slopes, differences, atol=1e-6)
