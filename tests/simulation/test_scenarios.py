"""Each scenario has what it claims, as measured on its counts."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

from ambiscope.base.arrays import row_of_items
from ambiscope.base.counts import ALT, MODALITIES, OTHER, SPLICED
from ambiscope.core.simulation import PRESETS, simulate_counts

SIZE = {"nuclei": 400, "depth": 800, "empties": 3000, "genes": 1000, "peaks": 1000}


@cache
def made(preset, **changes):
    scenario = PRESETS[preset].but(**SIZE | changes)
    counts, genotypes, truth = simulate_counts(scenario, 11, own_counts=True)
    droplets = pd.DataFrame(truth.droplets)
    return SimpleNamespace(
        counts=counts,
        genotypes=genotypes,
        truth=truth,
        droplets=droplets,
        donors=pd.DataFrame(truth.donors).set_index("donor"),
        **{kind + "s": droplets[droplets.kind == kind] for kind in ("singlet", "doublet")},
        empties=droplets[droplets.kind == "empty"],
    )


def matrix(features):
    values = (features.counts.sum(axis=1), features.feature, features.start)
    return sparse.csr_array(values, (len(features.start) - 1, len(features.ids)))


def profile(features, droplets):
    summed = matrix(features)[droplets.index].sum(axis=0)
    return summed / summed.sum()


def distance(a, b):
    return np.abs(a - b).sum() / 2


def calls(pool, modality, droplets):
    """The droplets' base calls, with the true ALT share of their first donor and of the soup."""
    molecules = pool.counts.modalities[modality].molecules
    molecule = row_of_items(molecules.call_start)
    table = pd.DataFrame({"row": row_of_items(molecules.start)[molecule], "site": molecules.site})
    table = table.assign(allele=molecules.allele, feature=molecules.feature[molecule])
    table = table[table.row.isin(droplets.index)]
    donor = pool.donors.index.get_indexer(pool.droplets.donor)[table.row]
    shares = pool.truth.genotypes / 2
    soup = shares @ pool.donors.soup_share.to_numpy()
    return table.assign(
        alt=table.allele == ALT, own=shares[table.site, donor], soup=soup[table.site]
    )


def rho_from_alleles(table):
    """Least squares, after undoing the base errors."""
    towards_soup = table.soup - table.own
    return ((table.alt - 0.0025) / 0.99 - table.own) @ towards_soup / (towards_soup**2).sum()


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "real-cells"])
def test_every_preset_adds_up(preset):
    sizes = {"nuclei": 8, "depth": 300, "empties": 20, "genes": 50, "peaks": 50}
    scenario = PRESETS[preset].but(**sizes, links=min(PRESETS[preset].links, 3))
    counts, genotypes, truth = simulate_counts(scenario, 0)
    assert (counts.barcodes[:-1] < counts.barcodes[1:]).all()
    assert genotypes.probability.shape == (len(counts.sites), len(genotypes.donors), 3)
    assert (truth.droplets["kind"] != "empty").sum() == 8
    for modality, library in counts.modalities.items():
        assert (library.total == truth.droplets[f"n_{modality}"]).all()
        assert (matrix(library.features).sum(axis=1) <= library.total).all()


def test_depths_and_kinds_are_the_papers():
    pool = made("mixed", nuclei=500, depth=5000, empties=50_000, modalities="rna")
    depth = pool.droplets[pool.droplets.kind != "empty"].n_rna
    assert (len(pool.doublets), pool.singlets.cell_type.nunique()) == (50, 9)
    assert (pool.doublets.donor != pool.doublets.donor2).all()
    assert depth.mean() == approx(5000, rel=0.1)
    assert depth.std() == approx(5000 / 1.5**0.5, rel=0.15)
    assert depth.min() == 200
    assert pool.empties.n_rna.sum() / 50_000 == approx(2, rel=0.05)
    assert len(pool.empties) / 50_000 == approx(1 - (0.1 / 2.1) ** 0.1, rel=0.03)


@pytest.mark.parametrize(("preset", "mean"), [("low", 0.1), ("high", 0.3), ("half-ambient", 0.5)])
def test_alleles_show_the_ambient_fraction_that_the_truth_states(preset, mean):
    pool = made(preset)
    singlets = pool.singlets
    assert abs(singlets.rho_rna_drawn.corr(singlets.rho_atac_drawn)) < 0.15
    for m in MODALITIES:
        rho = singlets[f"rho_{m}"]
        assert rho.mean() == approx(mean, abs=0.015)
        assert singlets[f"rho_{m}_drawn"].var() == approx(mean * (1 - mean) / 21, rel=0.25)
        for half in (singlets[rho < mean], singlets[rho >= mean]):
            expected = np.average(half[f"rho_{m}"], weights=half[f"n_{m}"])
            assert rho_from_alleles(calls(pool, m, half)) == approx(expected, abs=0.03)


def test_snps_errors_splicing_and_peaks_are_the_papers():
    pool = made("high")
    rna, atac = pool.counts.modalities.values()
    assert (np.ptp(pool.truth.genotypes, axis=1) + pool.truth.genotypes[:, 0] % 2 > 0).all()
    assert len(atac.molecules.feature) / atac.total.sum() == approx(0.18, abs=0.015)
    assert (atac.molecules.allele == OTHER).mean() == approx(0.005, rel=0.2)
    assert rna.mitochondrial.sum() / rna.total.sum() == approx(0.02, rel=0.1)
    assert atac.mitochondrial.sum() / atac.total.sum() == approx(0.02, rel=0.1)

    def spliced(droplets):
        layers = rna.features.counts[np.isin(row_of_items(rna.features.start), droplets.index)]
        return layers[:, SPLICED].sum() / layers.sum()

    # The unspliced share is 0.4 in the soup, and 0.6 of the 0.7 that is a nucleus's own.
    assert (1 - spliced(pool.empties)) / (1 - spliced(pool.singlets)) == approx(0.4 / 0.54, 0.07)
    in_peaks = matrix(atac.features).sum(axis=1)
    for droplets, share in ((pool.singlets, 0.4), (pool.empties, 0.1)):
        assert in_peaks[droplets.index].sum() / droplets.n_atac.sum() == approx(share, abs=0.03)
    assert pool.singlets.rho_atac_intra.mean() == approx(pool.singlets.rho_atac_inter.mean(), 0.03)


def test_the_soup_can_lie_outside_peaks():
    pool = made("outside-peaks", modalities="atac")
    table = calls(pool, "atac", pool.singlets)
    inside, outside = pool.singlets.rho_atac_intra.mean(), pool.singlets.rho_atac_inter.mean()
    assert 3 * inside < outside
    assert rho_from_alleles(table[table.feature >= 0]) == approx(inside, abs=0.03)
    assert rho_from_alleles(table[table.feature < 0]) == approx(outside, abs=0.03)


def test_own_counts_leave_out_just_the_soup():
    pool = made("high")
    seen, own = pool.counts.modalities["rna"].features, pool.truth.own_counts["rna"]
    soup = matrix(seen) - matrix(own)
    assert soup.min() == 0
    assert soup.sum(axis=1) == approx((pool.droplets.rho_rna * pool.droplets.n_rna).fillna(0))
    profiles = pool.truth.profiles["rna"]
    assert distance(soup.sum(axis=0) / soup.sum(), profiles.cell_types.mean(axis=0)) < 0.05
    of_type = profile(own, pool.singlets[pool.singlets.cell_type == "type2"])
    assert distance(of_type, profiles.cell_types[1]) < 0.1 < distance(of_type, profiles.soup) / 2


def test_rough_is_rough():
    pool = made("rough")
    wrong = pool.genotypes.probability.argmax(axis=2) != pool.truth.genotypes
    assert wrong.mean() == approx(0.02, rel=0.1)
    assert pool.singlets.rho_rna.corr(pool.singlets.n_rna, method="spearman") < -0.25
    assert pool.empties.n_rna.mean() == approx(25, rel=0.05)
    donors = pool.donors
    assert donors.soup_share.max() / donors.soup_share.min() == approx(10)
    assert distance(donors.cell_share, donors.cell_share_drawn) < 0.1
    assert distance(donors.cell_share, donors.soup_share) > 0.2
    table = calls(pool, "atac", pool.empties)
    shares = np.linalg.lstsq(pool.truth.genotypes[table.site] / 2, table.alt)[0]
    assert shares == approx(donors.soup_share, abs=0.04)

    def dispersion(pool):
        cells = pool.singlets[pool.singlets.cell_type == "type1"]
        own = matrix(pool.truth.own_counts["rna"])[cells.index].toarray()
        expected = np.outer(own.sum(axis=1), pool.truth.profiles["rna"].cell_types[0])
        deep = expected > 3
        return np.mean((((own - expected) ** 2 - expected) / expected**2)[deep])

    assert (dispersion(pool), dispersion(made("low"))) == approx((0.25, 0), abs=0.05)


def test_the_vcf_can_lack_donors_or_have_more():
    small = {"nuclei": 20, "modalities": "atac", "depth": 5000}
    pool = made("sibling", **small, extra_donors=3)
    assert pool.donors.genotyped.tolist() == [True] * 7 + [False]
    assert len(pool.genotypes.donors) == 10
    for donor, copies in zip(pool.donors.index[:7], pool.truth.genotypes.T, strict=False):
        listed = pool.genotypes.probability[:, pool.genotypes.donors.index(donor)]
        assert (listed.argmax(axis=1) == copies).all()
    # Siblings differ half as much as strangers do.
    squared = ((pool.truth.genotypes[:, 1:] - pool.truth.genotypes[:, :1]) ** 2).mean(axis=0)
    assert squared[-1] / squared[:-1].mean() == approx(0.5, abs=0.1)

    bare = made("no-genotypes", **small)
    assert bare.genotypes.donors == ()
    assert not bare.truth.genotypes.any(axis=1).all()


def test_a_doublet_can_be_of_one_donor():
    doublets = made("same-donor-doublets", depth=1, doublet_share=1).doublets
    assert (doublets.donor == doublets.donor2).mean() == approx(1 / 4, abs=0.06)


def test_the_disease_changes_one_cell_type_in_half_the_donors():
    pool = made("disease", modalities="rna", cell_types=2, depth=2000)
    singlets, change = pool.singlets, pool.truth.profiles["rna"].log2_fold_change
    sick = singlets.donor.map(pool.donors.condition) == "disease"
    assert (pool.donors.condition == "disease").sum() == 4
    for cell_type, slope in (("type1", 1), ("type2", 0)):
        groups = (singlets[(singlets.cell_type == cell_type) & which] for which in (sick, ~sick))
        a, b = (profile(pool.truth.own_counts["rna"], group) for group in groups)
        seen = np.minimum(a, b) > 2e-4
        assert np.polyfit(change[seen], np.log2(a[seen] / b[seen]), 1)[0] == approx(slope, abs=0.12)


def test_allele_quirks_look_like_ambient_and_unbalance_heterozygotes():
    def measured(pool):
        table = calls(pool, "rna", pool.singlets)
        stray = table[table.own != 0.5].eval("alt != own").groupby(table.site).agg(["mean", "size"])
        hets = table[table.own == 0.5].groupby(["row", "site"]).alt.agg(["sum", "size"])
        agreeing = (hets[hets["size"] == 2]["sum"] != 1).mean()
        return (stray[stray["size"] > 50]["mean"] > 0.1).sum(), agreeing

    options = {"modalities": "rna", "depth": 2500, "ambient": "none"}
    quirky = made("allele-quirks", **options)
    assert quirky.singlets.rho_rna.max() == 0
    misfits, agreeing = measured(quirky)
    assert misfits > 5
    assert agreeing > 0.6
    assert measured(made("mixed", **options)) == approx((0, 0.5), abs=0.03)
    sites = quirky.counts.sites
    on_x = quirky.truth.genotypes[sites.contig == sites.contigs.index("chrX")]
    assert (on_x == 1).any(axis=0).tolist() == [True, False] * 4


def test_genes_can_mislead():
    pool = made("cytoplasm", modalities="rna", empties=6000)
    own, soup = pool.truth.own_counts["rna"], pool.truth.profiles["rna"].soup
    of_type = pool.singlets[pool.singlets.cell_type.isin(["type1", "type2"])]
    kept, bare = (profile(own, of_type[which]) for which in (of_type.cytoplasm, ~of_type.cytoplasm))
    assert distance(kept, soup) < 0.8 * distance(bare, soup)

    for preset, shifted in (("shifted-soup", True), ("one-type-soup", False)):
        pool = made(preset, modalities="rna")
        seen = pool.counts.modalities["rna"].features
        in_empties = profile(seen, pool.empties)
        in_nuclei = (matrix(seen) - matrix(pool.truth.own_counts["rna"]))[pool.singlets.index]
        assert (distance(in_empties, in_nuclei.sum(axis=0) / in_nuclei.sum()) > 0.2) == shifted
        assert (distance(in_empties, pool.truth.profiles["rna"].cell_types[0]) > 0.2) == shifted
    rare = made("rare-type", modalities="rna", depth=1).singlets.cell_type == "type9"
    assert 0 < rare.mean() < 0.04


@pytest.mark.parametrize(
    ("preset", "group"), [("rho-by-donor", "donor"), ("rho-by-type", "cell_type")]
)
def test_rho_can_differ_between_groups(preset, group):
    means = made(preset, modalities="rna", depth=1).singlets.groupby(group).rho_rna.mean()
    assert means.iloc[-1] > 2.5 * means.iloc[0]


def test_rho_can_have_two_modes():
    rho = made("bimodal-rho", modalities="rna", depth=1).singlets.rho_rna_drawn
    low, middle, high = np.histogram(rho, [0, 0.15, 0.3, 0.45])[0]
    assert 2 * middle < min(low, high)
