import copy
import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from ambiscope.base.counts import AMBIGUOUS, OUTSIDE, SPLICED
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.core.loading.matrix import filtered_cells, read_checked_matrix
from tests.counting.files import assert_same
from tests.inputs.pool import (
    GENE_ROWS,
    GENES,
    allele_counts,
    codes,
    dense,
    put_h5_counts,
    refusal,
    write_h5,
    write_mtx,
)

ALONE = {"rna_bam": None, "vcf": None}


@pytest.fixture(scope="module")
def counts(pool):
    return pool.gene_counts()


def gzipped(folder):
    for path in list(folder.iterdir()):
        path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    return folder


def on_windows(folder):
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    return folder


def write_v2(path, genomes):
    with h5py.File(path, "w") as file:
        for name, (counts, barcodes, rows) in genomes.items():
            put_h5_counts(group := file.create_group(name), counts, barcodes)
            group["genes"], group["gene_names"], _ = np.array(rows, np.bytes_).T
    return path


def write_h5ad(path, barcodes, matrix, raw=None, **layers):
    ids, names, types = zip(*GENE_ROWS, strict=True)
    var = pd.DataFrame({"gene_ids": ids, "feature_types": pd.Categorical(types)}, index=list(names))
    obs = pd.DataFrame(index=pd.Index(barcodes, name="cell"))
    data = anndata.AnnData(matrix, obs, var, layers=layers)
    if raw is not None:
        data.raw = anndata.AnnData(raw, obs, var)
    data.write_h5ad(path)
    return path


def two_genomes(path, c, b):
    filled = np.flatnonzero(c[:, 5:].any(axis=1))
    second = c[filled, 5:], np.array(b)[filled], GENE_ROWS[5:]
    return write_v2(path, {"a": (c[:, :5], b, GENE_ROWS[:5]), "b": second})


FORMS = {
    "v3": lambda p, c, b: write_h5(p, c, b, GENE_ROWS),
    "v3 unsorted": lambda p, c, b: write_h5(p, c[::-1], b[::-1], GENE_ROWS),
    "v3 with an empty barcode": lambda p, c, b: write_h5(
        p, np.vstack([0 * c[:1], c]), ["A", *b], GENE_ROWS
    ),
    "v2": lambda p, c, b: write_v2(p, {"hg19": (c, b, GENE_ROWS)}),
    "v2 of two genomes": two_genomes,
    "mtx": lambda p, c, b: write_mtx(p, c, b, GENE_ROWS),
    "mtx gzipped": lambda p, c, b: gzipped(write_mtx(p, c, b, GENE_ROWS)),
    "mtx on Windows": lambda p, c, b: on_windows(write_mtx(p, c, b, GENE_ROWS)),
    "mtx of reals": lambda p, c, b: write_mtx(p, c * 1.0, b, GENE_ROWS),
    "mtx transposed": lambda p, c, b: write_mtx(p, c.T, b, GENE_ROWS),
    "mtx with genes.tsv": lambda p, c, b: write_mtx(
        p, c, b, [r[:2] for r in GENE_ROWS], "genes.tsv"
    ),
    "mtx from GEO": lambda p, c, b: write_mtx(p, c, b, GENE_ROWS, prefix="GSM1_"),
    "h5ad by rows": lambda p, c, b: write_h5ad(p, b, scipy.sparse.csr_matrix(c, dtype=np.float32)),
    "h5ad by columns": lambda p, c, b: write_h5ad(p, b, scipy.sparse.csc_matrix(c)),
    "h5ad dense": lambda p, c, b: write_h5ad(p, b, c),
    "h5ad with a layer": lambda p, c, b: write_h5ad(p, b, np.log1p(c), counts=c),
    "h5ad with raw": lambda p, c, b: write_h5ad(p, b, np.log1p(c), raw=c),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, pool, counts, tmp_path):
    found = read_matrix(FORMS[form](tmp_path / "matrix", counts, pool.barcodes)).counts
    rna = found.modalities["rna"]
    assert found.barcodes.astype(str).tolist() == pool.barcodes
    assert (rna.features.ids, rna.features.names[1]) == (tuple(GENES), "Gene1")
    assert np.array_equal(dense(rna), counts)
    assert np.array_equal(rna.total, counts.sum(axis=1))
    assert np.array_equal(rna.mitochondrial, counts[:, 0])
    clean = write_h5(tmp_path / "clean.h5", counts, pool.barcodes, GENE_ROWS)
    assert list(rna.features.tags) == ["genome"] * form.startswith("v2")  # the names of its groups
    rna.features.tags.clear()
    assert_same(found, read_matrix(clean).counts)


@pytest.mark.parametrize("write", [write_h5, write_mtx])
def test_features_are_split_by_type(write, pool, counts, tmp_path):
    kinds = ["Gene Expression", "Peaks", "Antibody Capture"] * 4
    rows = [(f"chr{n}:1-9".replace("chr1:", "chrM:"),) * 2 + (k,) for n, k in enumerate(kinds)]
    matrix = read_matrix(write(tmp_path / "m", counts, pool.barcodes, rows))
    assert np.array_equal(dense(matrix.counts.modalities["rna"]), counts[:, 0::3])
    assert np.array_equal(dense(matrix.counts.modalities["atac"]), counts[:, 1::3])
    assert np.array_equal(matrix.counts.modalities["atac"].mitochondrial, counts[:, 1])
    assert matrix.counts.unmodelled.tags == {"feature_type": ("Antibody Capture",) * 4}
    assert matrix.counts.unmodelled.counts.sum() == counts[:, 2::3].sum()


def test_a_folder_of_peaks(pool, counts, tmp_path):
    rows = [("chr1", str(n), str(n + 1)) for n in range(12)]
    found = read_matrix(write_mtx(tmp_path, counts, pool.barcodes, rows, "peaks.bed")).counts
    assert list(found.modalities) == ["atac"]
    assert found.modalities["atac"].features.ids[0] == "chr1:0-1"


def test_filtered_and_normalised_are_named(pool, counts, gathered, tmp_path):
    cells = counts[np.isin(pool.barcodes, pool.cells)]
    filtered = write_h5(tmp_path / "raw.h5", cells, pool.cells, GENE_ROWS)
    found = gathered(matrix=filtered, **ALONE)
    assert codes(found.checks, "warning") == ["matrix_filtered"]
    assert found.tested.all()
    for values in (np.log1p(counts), -counts, counts * np.nan):
        path = write_h5ad(tmp_path / "a.h5ad", pool.barcodes, values)
        assert refusal(gathered, matrix=path, **ALONE).code == "matrix_normalised"


@pytest.mark.parametrize(
    ("n_low", "low", "cell", "floor", "raw"),
    [
        (50, 60, 1200, None, True),  # few empties
        (1500, 40, 200, None, True),  # shallow cells
        (1500, 400, 4000, None, True),  # deep empties
        (300, 600, 6000, None, False),  # small cells and large ones
        (300, 600, 6000, 1500, True),  # unless the user says that they are empties
        (300, 3000, 6000, 4000, False),
        (3, 60, 1200, None, False),
        (300, 40, 80, None, False),  # a filtered matrix of few genes
    ],
)
def test_small_raw_matrices_are_told_from_filtered(n_low, low, cell, floor, raw, tmp_path):
    rng = np.random.default_rng(1)
    depths = np.repeat([low, cell], [n_low, 300]) * rng.lognormal(0, 0.25, n_low + 300)
    values = rng.poisson(depths[:, None] / len(GENES), (len(depths), len(GENES)))
    path = write_h5(tmp_path / "a", values, [f"B{n:05d}" for n in range(len(depths))], GENE_ROWS)
    found = read_checked_matrix(path, floor, Report())
    assert len(found.barcodes) == len(depths)
    assert (filtered_cells(found) is None) == raw


def test_a_matrix_alone(pool, counts, gathered, tmp_path):
    found = gathered(matrix=write_h5(tmp_path / "a", counts, pool.barcodes, GENE_ROWS), **ALONE)
    assert (found.genotypes, found.tested, len(found.counts.sites)) == (None, None, 0)
    assert np.array_equal(dense(found.counts.modalities["rna"]), counts)


def test_a_matrix_beside_a_bam_supplies_the_features(pool, counts, gathered, clean, tmp_path):
    unsuffixed = [barcode[:-2] for barcode in pool.barcodes]
    path = write_h5(tmp_path / "a", 2 * counts[:, :0:-1], unsuffixed, GENE_ROWS[:0:-1])
    found = gathered(matrix=path).counts
    rna, before = found.modalities["rna"], clean.counts.modalities["rna"]
    assert np.array_equal(dense(rna), 2 * counts[:, :0:-1])
    assert np.array_equal(rna.total, before.total)
    assert allele_counts(found) == allele_counts(clean.counts)
    old = before.molecules.feature
    assert np.array_equal(rna.molecules.feature, np.where(old == 0, OUTSIDE, 11 - old))


def test_the_pipelines_matrix_keeps_the_layers_of_the_reads(pool, counts, gathered, tmp_path):
    bam = pool.write_rna(tmp_path / "a.bam", regions="EEN")
    alone = gathered(rna_bam=bam).counts
    layers = alone.modalities["rna"].features.counts

    def beside(values, bam=bam):
        path = write_h5(tmp_path / "a", values, pool.barcodes, GENE_ROWS)
        rna = gathered(rna_bam=bam, matrix=path).counts.modalities["rna"]
        assert np.array_equal(dense(rna), values)
        return rna

    same = beside(counts)
    assert layers[:, :AMBIGUOUS].any(axis=0).all()
    assert np.array_equal(same.features.counts, layers)
    assert_same(same.molecules, alone.modalities["rna"].molecules)

    more = beside(counts + (counts > 8)).features.counts
    assert np.array_equal(more[:, :AMBIGUOUS], layers[:, :AMBIGUOUS])
    assert more[:, AMBIGUOUS].sum() == (counts > 8).sum() > 0
    fewer = beside(counts - (counts > 8)).features.counts
    assert np.array_equal(fewer[:, SPLICED], np.minimum(layers[:, SPLICED], fewer.sum(axis=1)))

    cells = copy.copy(pool)
    cells.molecules = [molecule for molecule in pool.molecules if molecule[0] in pool.cells]
    assert beside(counts, cells.write_rna(tmp_path / "b.bam")).features.counts.shape[1] == 1


def test_another_librarys_matrix_is_refused(pool, counts, gathered, checked, tmp_path):
    is_cell = np.isin(pool.barcodes, pool.cells)
    rows = np.empty(len(counts), int)
    order = np.argsort(is_cell, kind="stable")
    rows[order] = np.roll(order, 40)  # the same barcodes, of which others are the cells
    path = write_h5(tmp_path / "a", counts[rows], pool.barcodes, GENE_ROWS)
    assert refusal(gathered, matrix=path).code == "matrix_unmatched"
    assert codes(checked(matrix=path), "refusal") == ["matrix_unmatched"]


def link(file, other):
    file["matrix/data"] = h5py.ExternalLink(str(other), "matrix/data")


def soft_link(file, other):
    file["away"] = h5py.ExternalLink(str(other), "matrix")
    file["matrix/data"] = h5py.SoftLink("/away/data")


def virtual(file, other):
    layout = h5py.VirtualLayout(file["matrix/indices"].shape, np.int32)
    layout[:] = h5py.VirtualSource(str(other), "matrix/data", layout.shape)
    file.create_virtual_dataset("matrix/data", layout)


def external(file, other):
    shape = file["matrix/indices"].shape
    file.create_dataset("matrix/data", shape, np.uint8, external=[(str(other), 0, shape[0])])


def vast(file, other):
    file.create_dataset("matrix/data", (10**9,), np.int32, chunks=(1000,))


@pytest.mark.parametrize("replace", [link, soft_link, virtual, external, vast])
def test_no_other_file_is_opened(replace, pool, counts, tmp_path):
    path, other = (write_h5(tmp_path / n, counts, pool.barcodes, GENE_ROWS) for n in "ab")
    with h5py.File(path, "r+") as file:
        del file["matrix/data"]
        replace(file, other)
    assert refusal(read_matrix, path).code == (
        "file_damaged" if replace is vast else "matrix_links"
    )


@pytest.mark.parametrize(
    ("name", "value"), [("indices", 12), ("indices", -1), ("indptr", 10**6), ("indptr", 0)]
)
def test_indices_out_of_range(name, value, pool, counts, tmp_path):
    path = write_h5(tmp_path / "a", counts, pool.barcodes, GENE_ROWS)
    with h5py.File(path, "r+") as file:
        file["matrix"][name][5] = value
    assert refusal(read_matrix, path).code == "file_damaged"


@pytest.mark.parametrize(
    ("name", "damage", "code"),
    [
        ("matrix.mtx", lambda data: data[:-40], "file_damaged"),
        ("matrix.mtx", lambda data: data[:-40] + bytes(40), "file_damaged"),
        ("matrix.mtx", lambda data: data[30:], "not_a_matrix"),
        ("barcodes.tsv", lambda data: data[19:], "not_a_matrix"),
        ("barcodes.tsv", lambda data: data[:19] + data[:-19], "barcode_repeated"),
        ("barcodes.tsv", lambda data: b"A" * 200 + data, "over_limit"),
        ("features.tsv", lambda data: data.replace(b"Gene Expression", b"Custom"), "matrix_empty"),
    ],
)
def test_broken_folders(name, damage, code, pool, counts, tmp_path):
    path = write_mtx(tmp_path, counts, pool.barcodes, GENE_ROWS) / name
    path.write_bytes(damage(path.read_bytes()))
    assert refusal(read_matrix, tmp_path).code == code


def test_public_matrices(public_data, gathered):
    def refused(name):
        return refusal(gathered, matrix=public_data / "matrices" / name, **ALONE).code

    for name in ("v2_filtered.h5", "v3_filtered.h5"):
        found = gathered(matrix=public_data / "matrices" / name, **ALONE)
        assert codes(found.checks, "warning") == ["matrix_filtered"]
        assert found.counts.modalities["rna"].features.tags["genome"][0].endswith("_chr21")
    assert refused("cellbender_output.h5") == "matrix_corrected"
    assert list(read_matrix(public_data / "matrices/atac_peaks.h5").counts.modalities) == ["atac"]

    mixed = gathered(matrix=public_data / "hgmm100/raw.h5", **ALONE).counts.modalities["rna"]
    with h5py.File(public_data / "hgmm100/raw.h5") as file:
        assert mixed.total.sum() == file["hg19/data"][:].sum() + file["mm10/data"][:].sum()
    pbmc = public_data / "pbmc4k"
    found = gathered(matrix=pbmc / "raw", cell_types=pbmc / "clusters.tsv", **ALONE)
    table = pd.read_csv(pbmc / "clusters.tsv", sep="\t")
    listed = pd.read_csv(pbmc / "raw/barcodes.tsv.gz", header=None)[0].str.removesuffix("-1")
    types = table.Annotation[table.barcode.isin(listed)]
    assert len(types) == 2170
    assert sorted(filter(None, found.cell_types)) == sorted(types)
