"""Corrected counts against the truth, and their files against other people's readers."""

import anndata
import numpy as np
import pytest
import scanpy
from scipy import sparse

import ambiscope
from ambiscope.base.corrected import load_corrected
from ambiscope.base.errors import InputError
from ambiscope.base.profiles import load_profiles
from ambiscope.base.settings import Settings
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.correction.outputs import Correction, corrected_counts
from ambiscope.core.correction.tenx import write_h5, write_mtx_folder
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, read_truth, score, simulate, simulate_counts
from ambiscope.core.sparse import CountMatrix
from ambiscope.qc.integrity import check_run
from benchmarks.accuracy_expression import CASES, Trial, as_sparse, closeness
from tests.captures.made import capture
from tests.expression.pools import SEED, SMALL


@pytest.fixture(scope="module")
def written(rough, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrected")
    table, profiles = corrected_counts(rough.counts, rough.analysis, 2)
    correction = Correction.of(table, profiles, rough.counts, rough.analysis.droplets["call"])
    correction.write(folder, 2, lambda *_: None)
    return folder


def scanpy_reads(folder):
    return (
        scanpy.read_10x_h5(folder / "corrected.h5", gex_only=False),
        scanpy.read_10x_mtx(folder / "corrected", gex_only=False),
    )


def test_cell_types_come_closer_to_their_own_counts(rough):
    figures = closeness(rough)
    assert figures["closer_rna_mean"] > 0.7
    assert figures["closer_atac_mean"] > 0.5


def test_each_cell_loses_about_its_own_ambient_molecules(rough):
    singlet = rough.singlets()
    observed = rough.observed["rna"].sum(axis=1)[singlet]
    removed = 1 - rough.corrected["rna"].sum(axis=1)[singlet] / observed
    assert np.abs(removed - rough.truth.droplets["rho_rna"][singlet]).mean() < 0.03


@pytest.mark.parametrize("case", ["no-ambient", "matrix no-ambient"])
def test_with_no_ambient_little_is_removed(case):
    figures = CASES[case](SEED, **SMALL)
    assert max(figures["removed_rna"], figures["removed_atac"]) < 0.01


def test_peaks_lose_their_own_share_whatever_molecules_the_estimate_uses():
    scenario = PRESETS["outside-peaks"].but(**SMALL | {"modalities": "atac", "genes": 50})
    counts, genotypes, truth = simulate_counts(scenario, SEED, own_counts=True)
    found = Trial(counts, fit_model(counts, genotypes, Settings(reads="all")), truth)
    observed, corrected, own = (sums.sum() for sums in found.sums("atac", found.singlets()))
    assert found.table["rho_atac"][found.singlets()].mean() > 0.15
    assert corrected / observed == pytest.approx(own / observed, abs=0.015)


def test_counts_are_whole_and_between_zero_and_the_observed(rough):
    for m, corrected in rough.corrected.items():
        assert corrected.dtype == np.int32
        assert corrected.data.min() == 1
        assert (rough.observed[m] - corrected).min() == 0


def test_the_files_hold_every_droplet_with_a_cell(rough, written):
    cell = (rough.table["call"] != "empty").to_numpy()
    barcodes, libraries = load_corrected(written)
    assert barcodes.tolist() == rough.counts.barcodes[cell].tolist()
    for m, kind in (("rna", "Gene Expression"), ("atac", "Peaks")):
        expected = rough.corrected[m][cell]
        assert (as_sparse(libraries[m]) != expected).nnz == 0
        for data in scanpy_reads(written):
            part = data[:, data.var["feature_types"] == kind]
            assert part.obs_names.tolist() == rough.table.index[cell].tolist()
            assert tuple(part.var["gene_ids"]) == rough.counts.modalities[m].features.ids
            assert (expected != part.X).nnz == 0


@pytest.mark.parametrize("lengths", [[0, 0], [0, 1 << 16, 0], [3, 0, 70_000, 65_000, 0]])
def test_empty_rows_and_large_numbers_survive_the_edges_of_pieces(tmp_path, lengths):
    rng, n = np.random.default_rng(SEED), 70_000
    feature = np.concatenate([np.sort(rng.permutation(n)[:length]) for length in lengths])
    count = (2 ** rng.uniform(0, 24, len(feature))).astype(np.int32)
    matrix = CountMatrix(np.cumsum([0, *lengths]), feature.astype(np.int32), count, n)
    ids = [f"é{number}" for number in range(n)]
    barcodes = np.array([b"A%d" % row for row in range(len(lengths))])
    table = Labelled(matrix, barcodes, ids, ["a\tb", *ids[1:]], ["Peaks"] * n)
    write_h5(tmp_path / "corrected.h5", table, 2, lambda _: None)
    write_mtx_folder(tmp_path / "corrected", table, 2, lambda _: None)
    assert load_corrected(tmp_path)[1]["atac"].counts[:, 0].tolist() == count.tolist()
    found = scanpy.read_10x_mtx(tmp_path / "corrected", gex_only=False)
    assert found.var["gene_ids"].tolist() == ids
    found = found.X.tocsr()
    assert np.diff(found.indptr).tolist() == lengths
    assert (found.indices.tolist(), found.data.tolist()) == (feature.tolist(), count.tolist())


def test_profiles_are_the_true_ones(rough, written):
    found, true = load_profiles(written)["rna"], rough.truth.profiles["rna"]
    assert sorted(found.groups) == sorted(set(rough.table["cluster"].dropna()))
    assert np.abs(found.soup - true.soup).sum() < 0.05
    distances = np.abs(found.own[:, None] - true.cell_types).sum(axis=2)
    assert sorted(distances.argmin(axis=1)) == [0, 1, 2, 3, 4]
    assert distances.min(axis=1).max() < 0.12
    assert found.sources == pytest.approx(0.2, abs=0.02)


def test_damaged_files_are_named(tmp_path):
    assert load_profiles(tmp_path) == {}
    for name, load in (("profiles.npz", load_profiles), ("corrected.h5", load_corrected)):
        (tmp_path / name).write_bytes(b"PK\3\4 cut short")
        with pytest.raises(InputError, match=name):
            load(tmp_path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files") / "pool"
    scenario = PRESETS["medium"].but(
        nuclei=150, depth=1500, genes=400, peaks=400, cell_types=3, donors=4, empties=5000
    )
    inputs = simulate(scenario, SEED, folder)
    return folder, {role: value for role, value in inputs if value}


def test_a_matrix_beside_bams_is_corrected_the_same_on_any_threads(files, tmp_path):
    folder, inputs = files
    matrix = folder / "raw_feature_bc_matrix.h5"
    one, three = (
        ambiscope.run(**inputs, matrix=matrix, out=tmp_path / str(n), threads=n) for n in (1, 3)
    )
    for name in ("droplets.tsv", "corrected.h5", "corrected/matrix.mtx.gz", "profiles.npz"):
        assert (one.folder / name).read_bytes() == (three.folder / name).read_bytes()
    scores = score(one.droplets, read_truth(folder))
    assert scores["mae_rna"] < 0.85 * scores["mae_rna_alleles"]
    corrected, raw = scanpy_reads(one.folder)[0], scanpy.read_10x_h5(matrix, gex_only=False)
    assert corrected.var_names.tolist() == raw.var_names.tolist()
    removed = raw[corrected.obs_names].X - corrected.X
    assert removed.min() == 0
    assert 0.15 < removed.sum() / raw[corrected.obs_names].X.sum() < 0.25
    table = one.droplets.set_index("barcode")
    assert table["removed_rna"].notna().equals(table["call"] != "empty")
    for m, kind in (("rna", "Gene Expression"), ("atac", "Peaks")):
        chosen = (raw.var["feature_types"] == kind).to_numpy(np.int64)
        shares = removed @ chosen / (raw[corrected.obs_names].X @ chosen)
        assert table[f"removed_{m}"][corrected.obs_names].tolist() == pytest.approx(
            shares, abs=1e-6
        )


def test_a_matrix_shows_the_empty_droplets_in_a_cellsnp_folder_of_all_barcodes(files, tmp_path):
    folder, inputs = files
    ambiscope.count(rna_bam=inputs["rna_bam"], vcf=inputs["vcf"], out=tmp_path / "counts")
    run = ambiscope.run(
        cellsnp=tmp_path / "counts" / "rna",
        vcf=inputs["vcf"],
        matrix=folder / "raw_feature_bc_matrix.h5",
        out=tmp_path / "run",
    )
    scores = score(run.droplets, read_truth(folder))
    assert len(run.droplets) < 170
    assert scores["empties_called_cells"] == 0
    assert scores["mae_rna"] < 0.85 * scores["mae_rna_alleles"]


def test_a_matrix_alone_makes_a_run_that_can_be_fitted_again(files, tmp_path):
    folder, _ = files
    run = ambiscope.run(matrix=folder / "raw_feature_bc_matrix.h5", out=tmp_path / "first")
    truth = read_truth(folder)
    singlets = run.droplets.query("call == 'singlet'")
    cells = set(truth.query("kind != 'empty'")["barcode"])
    assert set(singlets["barcode"]) <= cells
    assert run.droplets["call"].isin(["singlet", "doublet"]).sum() > 0.97 * len(cells)
    assert singlets["donor"].isna().all()
    assert run.donors.empty
    assert abs(score(run.droplets, truth)["bias_rna"]) < 0.05  # of 400 genes, few are off
    assert score(run.droplets, truth)["coverage_rna"] > 0.9
    again = ambiscope.run(counts=run.folder, out=tmp_path / "second")
    assert again.droplets.equals(run.droplets)


def test_what_is_not_modelled_comes_through_a_run_and_a_new_fit_unchanged(files, tmp_path):
    given = scanpy.read_10x_h5(files[0] / "raw_feature_bc_matrix.h5", gex_only=False)
    given.var["genome"] = "GRCh38"
    given.var["interval"] = ["NA", *(f"chr2:{n}-{n + 1}" for n in range(1, given.n_vars))]
    others = given.var_names[[3, 4, 500]]
    given.var.loc[others, "feature_types"] = ["Custom"] * 2 + ["CRISPR Guide Capture"]
    given.var["sequence"] = np.where(given.var_names.isin(others), "ACGT", None)
    given.X = given.X.multiply(np.where(given.var_names == others[0], 70_000, 1)).tocsr()
    given.write_h5ad(tmp_path / "given.h5ad")
    first = ambiscope.run(matrix=tmp_path / "given.h5ad", out=tmp_path / "first", threads=1)
    run = ambiscope.run(counts=first.folder, out=tmp_path / "second", threads=1)
    check_run(run)

    from_h5, from_mtx = scanpy_reads(run.folder)
    assert sorted(from_h5.var_names) == sorted(given.var_names)
    given = given[from_h5.obs_names, from_h5.var_names]
    for column in ("feature_types", "genome", "interval"):
        assert from_h5.var[column].tolist() == given.var[column].tolist()
    assert from_h5.var["sequence"][lambda text: text != ""].to_dict() == dict.fromkeys(
        others, "ACGT"
    )
    assert given[:, others].X.max() >= 70_000
    assert (from_h5[:, others].X != given[:, others].X).nnz == (from_h5.X != from_mtx.X).nnz == 0
    listed = read_matrix(run.folder / "corrected").counts.modalities["rna"].features
    assert listed.tags["interval"] == tuple(given.var["interval"][: len(listed.ids)])
    exported = ambiscope.Review(run).anndata()
    modelled = from_h5[exported.obs_names, : -len(others)]
    assert (exported.layers["corrected"] != modelled.X).nnz == 0


def test_a_filtered_matrix_runs_alone_and_beside_reads(files, tmp_path):
    folder, inputs = files
    truth = read_truth(folder)
    cells = truth.query("kind != 'empty'")["barcode"]
    raw = scanpy.read_10x_h5(folder / "raw_feature_bc_matrix.h5", gex_only=False)
    raw[cells].copy().write_h5ad(matrix := tmp_path / "cells.h5ad")
    alone = ambiscope.run(matrix=matrix, out=tmp_path / "alone", threads=1)
    assert alone.summary.fitted.soup_from == "cells"
    assert score(alone.droplets, truth)["coverage_rna"] > 0.9
    beside = ambiscope.run(**inputs, matrix=matrix, out=tmp_path / "beside", threads=1)
    scores = score(beside.droplets, truth)
    assert abs(scores["bias_rna"]) < 0.015
    assert scores["mae_rna"] < scores["mae_rna_alleles"]
    assert "matrix_molecules" not in [check.code for check in beside.summary.checks]
    again = ambiscope.run(counts=beside.folder, vcf=inputs["vcf"], out=tmp_path / "new", threads=1)
    assert again.droplets.equals(beside.droplets)
    for run in (alone, beside):
        check_run(run)
        assert run.droplets["barcode"].tolist() == cells.tolist()
        codes = {alert.code for alert in run.summary.alerts}
        assert codes & {"matrix_filtered", "no_empty_droplets"} == {"matrix_filtered"}


@pytest.mark.parametrize(("read", "other"), [("rna", "atac"), ("atac", "rna")])
def test_a_multiome_matrix_beside_one_bam_keeps_both_modalities(files, tmp_path, read, other):
    folder, inputs = files
    matrix, bam = folder / "raw_feature_bc_matrix.h5", {f"{read}_bam": inputs[f"{read}_bam"]}
    run = ambiscope.run(**bam, vcf=inputs["vcf"], matrix=matrix, out=tmp_path / "run", threads=1)
    check_run(run)
    raw, corrected = (
        scanpy.read_10x_h5(path, gex_only=False) for path in (matrix, run.folder / "corrected.h5")
    )
    assert corrected.var_names.equals(raw.var_names)
    assert score(run.droplets, read_truth(folder))[f"coverage_{other}"] > 0.9
    again = ambiscope.run(counts=run.folder, vcf=inputs["vcf"], out=tmp_path / "new", threads=1)
    assert again.droplets.equals(run.droplets)


def test_a_filtered_matrix_with_debris_makes_a_sound_run(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.captures.made.GENES", 1500)  # a few hundred leave the level open
    made = capture({"ann": 300}, 1, rho=0.1, empties=2000)
    cells, empty = made.matrix[:300], made.matrix[300:]
    debris = sparse.csr_matrix(np.eye(10).repeat(200, axis=1)) @ empty
    obs = made.truth[:310].set_index("barcode").rename_axis(None)[[]]
    counts = sparse.vstack([cells, debris]).tocsr().astype(np.int32)
    anndata.AnnData(counts, obs).write_h5ad(path := tmp_path / "cells.h5ad")
    run = ambiscope.run(matrix=path, out=tmp_path / "run", threads=1)
    found = run.droplets.set_index("barcode").loc[obs.index[300:]]
    assert (found["call"] == "ambiguous").all()
    assert (found["p_singlet"] + found["p_doublet"] < 0.5).all()
    assert (found["rho_rna_lo"] < 1).all()  # it is not sure that they are all soup
    check_run(run)
