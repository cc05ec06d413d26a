"""Gene-peak links, against a plain implementation and against planted truth."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.base.counts_file import load_counts, save_counts
from ambiscope.cli import main
from tests.analyses import plain_links as plain


@pytest.fixture(scope="module")
def links(multiome):
    return ambiscope.find_links(multiome.folder, gtf=multiome.gtf)


@pytest.fixture(scope="module")
def dense(multiome):
    """The singlets, and their tables of genes and of peaks."""
    run = ambiscope.Run(multiome.folder)
    cells = run.droplets.query("call == 'singlet'")
    tables = []
    for modality in run.counts.modalities.values():
        features = modality.features
        table = np.zeros((len(cells), len(features.ids)))
        for at, row in enumerate(np.searchsorted(run.counts.barcodes, cells.barcode.astype("S"))):
            entries = slice(*features.start[row : row + 2])
            table[at, features.feature[entries]] = features.counts[entries].sum(axis=1)
        tables.append(pd.DataFrame(table, columns=features.names))
    return cells, *tables


def named(table):
    return set(zip(table["gene"], table["peak"], strict=True))


def assert_agree(table, test):
    some = pd.concat([table.nsmallest(15, "p"), table.sample(35, random_state=0)])
    r, p = np.transpose(list(map(test, some.gene, some.peak)))
    np.testing.assert_allclose(some.r, r, atol=1e-4)
    np.testing.assert_allclose(np.log(some.p), np.log(p), rtol=5e-3, atol=5e-3)


def test_the_default_agrees_with_a_plain_implementation(multiome, links, dense):
    cells, genes, peaks = dense
    table = links.table
    assert list(table) == ["gene", "peak", "distance", "r", "p", "fdr"]
    expected = plain.pairs(genes, peaks, plain.gene_starts(multiome.gtf))
    assert set(table[["gene", "peak", "distance"]].itertuples(False, None)) == set(expected)
    assert_agree(table, plain.within_clusters(genes, peaks, cells))
    ranked = table.sort_values("p")
    adjusted = ranked.p * len(table) / np.arange(1, len(table) + 1)
    np.testing.assert_allclose(ranked.fdr, adjusted[::-1].cummin()[::-1])


def test_the_papers_method_agrees_with_a_plain_implementation(multiome, dense, tmp_path):
    _, genes, peaks = dense
    rng, places = np.random.default_rng(0), {name: plain.place(name) for name in peaks}
    genome = {contig: "".join(rng.choice([*"ACGTacgt"], end)) for contig, (end,) in (
        pd.DataFrame(places.values()).groupby(0)[[2]].max().iterrows()
    )}  # fmt: skip
    fasta = tmp_path / "genome.fa"
    fasta.write_text("".join(f">{name[3:]}\n{bases}\n" for name, bases in genome.items()))
    bases = {name: genome[contig][a:b] for name, (contig, a, b) in places.items()}
    gc = pd.Series({name: np.mean([b in "GCgc" for b in own]) for name, own in bases.items()})
    starts = plain.gene_starts(multiome.gtf)
    for reference, shares in ((None, None), (fasta, gc)):
        found = ambiscope.find_links(
            multiome.folder, gtf=multiome.gtf, method="signac", reference=reference
        )
        assert_agree(found.table, plain.signac(genes, peaks, starts, shares))


@pytest.mark.parametrize("case", ["raw", "corrected", "clusters that miss the cell types"])
def test_planted_links_are_found_and_others_are_not(multiome, links, dense, tmp_path, case):
    if case == "corrected":
        other = ambiscope.find_links(multiome.folder, gtf=multiome.gtf, counts=case)
    elif case != "raw":
        dense[0][["barcode"]].assign(cell_type="all").to_csv(tmp_path / "types.csv", index=False)
        review = ambiscope.Review(multiome.folder, cell_types=tmp_path / "types.csv")
        other = ambiscope.find_links(review, gtf=multiome.gtf)
    if case != "raw":
        assert not other.table.equals(links.table)
        links = other
    planted, found = named(multiome.truth.links), named(links.found)
    assert len(found & planted) >= 0.8 * len(planted)
    assert len(found - planted) <= 5  # two are expected
    unlinked = links.table[
        [pair not in planted for pair in zip(links.table.gene, links.table.peak, strict=True)]
    ]
    assert 0.03 < (unlinked.p < 0.05).mean() < 0.06
    assert links.tally.by_chance <= 6


def test_little_soup_gives_more_links_than_much(multiome):
    low, high, figures = ambiscope.compare_links(multiome.folder, gtf=multiome.gtf)
    assert low.tally.nuclei == high.tally.nuclei
    assert low.tally.links > high.tally.links
    assert list(figures["links_found"].data[0].y) == [len(low.found), len(high.found)]
    assert [sum(bars.y) for bars in figures["links_distance"].data] == [
        len(low.found),
        len(high.found),
    ]


def test_the_command_takes_cutoffs_and_a_matrixs_own_places(multiome, tmp_path):
    """Cell Ranger ARC gives each gene's start, and counts a fragment's two cuts."""
    folder = shutil.copytree(multiome.folder, tmp_path / "run")
    counts, starts = load_counts(folder), plain.gene_starts(multiome.gtf)
    rna, atac = counts.modalities.values()
    places = ["{}:{}-{}".format(*starts[name], starts[name][1] + 1) for name in rna.features.names]
    genes = replace(rna.features, tags={"interval": ("NA", *places[1:])})
    peaks = replace(atac.features, counts=2 * atac.features.counts, cut_sites=True)
    changed = {"rna": replace(rna, features=genes), "atac": replace(atac, features=peaks)}
    save_counts(replace(counts, modalities=changed), folder)
    done = CliRunner().invoke(main, ["links", str(folder), "--max-rho-rna", "0.2"])
    review = ambiscope.Review(multiome.folder).cut(max_rho_rna=0.2)
    expected = ambiscope.find_links(review, gtf=multiome.gtf).table.query("gene != 'GENE1'")
    printed = pd.read_csv(io.StringIO(done.stdout), sep="\t")
    assert named(printed) == named(expected)
    np.testing.assert_allclose(printed.p, expected.p, rtol=0.01)
    assert f"in {len(review.barcodes)} nuclei" in done.stderr
    assert "start is not known: 1." in done.stderr


def test_what_cannot_be_tested_is_refused(multiome, tmp_path):
    other = tmp_path / "other.gtf"
    other.write_text(multiome.gtf.read_text().replace("SIMG", "X").replace('name "', 'name "X'))
    gtf = ["--gtf", multiome.gtf]
    for flags, cause in (
        ([], "does not say where its genes start"),
        (["--gtf", other], "none of the run's genes"),
        (["--gtf", multiome.vcf], "GTF"),
        ([*gtf, "--max-rho-rna", 0.001], "links need 24"),
        ([*gtf, "--ambient", "high", "--threshold", 0.9], "move the threshold"),
        ([*gtf, "--reference", other], "the method signac"),
        ([*gtf, "--method", "signac", "--reference", other], "not a FASTA"),
    ):
        done = CliRunner().invoke(main, ["links", *map(str, [multiome.folder, *flags])])
        assert (done.exit_code, done.stdout) == (1, "")
        assert cause in done.stderr
