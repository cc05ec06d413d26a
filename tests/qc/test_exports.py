import csv
import io
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

from ambiscope.base.errors import InputError
from ambiscope.cli import main
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.exports.catalogue import offered_exports
from ambiscope.qc.review import Review
from tests.qc.features import FEATURES
from tests.qc.oracle import kept_barcodes, rows_of
from tests.qc.runs import SHAPES, make_run


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8"))))


@pytest.mark.parametrize("shape", SHAPES)
def test_every_offered_export_can_be_written(run_of, shape, tmp_path):
    run = run_of(shape)
    review = Review(run)
    for name in offered_exports(Droplets(run)):
        assert review.export(name, tmp_path / name).exists()
    expected = kept_barcodes(run.folder)
    assert (tmp_path / "barcodes.txt").read_text().splitlines() == expected
    assert (tmp_path / "barcodes.csv").read_text().splitlines() == ["Barcode", *expected]
    rows = read_csv(tmp_path / "droplets.csv")
    assert [row["barcode"] for row in rows if row["kept"] == "True"] == expected
    assert all(row["reason"] for row in rows if row["kept"] == "False")


def test_an_export_that_a_run_cannot_give_is_refused(run_of, tmp_path):
    with pytest.raises(InputError, match="no export"):
        Review(run_of("cellsnp")).export("filtered.h5ad", tmp_path / "x")


def test_names_stay_text_in_tables_archives_and_the_report(run_of, tmp_path):
    review = Review(run_of("awkward"))
    donors = {row["donor"] for row in read_csv(review.export("droplets.csv", tmp_path / "t"))}
    assert donors == {"", "<b>x", "'=1+1", "../a", "NA", "007"}
    with zipfile.ZipFile(review.export("barcodes_by_donor.zip", tmp_path / "z")) as archive:
        assert archive.namelist() == ["b_x.txt", "1_1.txt", "a.txt", "NA.txt", "007.txt"]
    body = review.export("report.html", tmp_path / "r").read_text("utf-8").split("</head>")[-1]
    assert "<b>x" not in body
    assert "<i>here" not in body
    assert "&lt;b&gt;x" in body


def test_donor_lists_hold_each_kept_barcode_once_even_where_file_names_would_clash(tmp_path):
    run = make_run(tmp_path / "run", donors=("a b", "a/b", "A_B"))
    review = Review(run).cut(calls="singlet,doublet", max_rho_rna=0.2)
    with zipfile.ZipFile(review.export("barcodes_by_donor.zip", tmp_path / "z")) as archive:
        lists = {
            name.casefold(): archive.read(name).decode().split() for name in archive.namelist()
        }
    assert sorted(barcode for each in lists.values() for barcode in each) == review.barcodes
    rows = {row["barcode"]: row for row in rows_of(run.folder)}
    assert {rows[barcode]["call"] for barcode in lists.pop("no_single_donor.txt")} == {"doublet"}
    donors = [{rows[barcode]["donor"] for barcode in each} for each in lists.values()]
    assert donors == [{"a b"}, {"a/b"}, {"A_B"}]


def test_the_h5ad_holds_each_kept_droplets_own_counts(run_of, tmp_path):
    import anndata

    run = run_of("awkward")
    review = Review(run).cut(max_rho_rna=0.15)
    data = anndata.read_h5ad(review.export("filtered.h5ad", tmp_path / "f.h5ad"))
    assert list(data.obs_names) == review.barcodes
    assert data.var_names.is_unique
    assert data.obs["rho_rna"].max() == 0.15
    assert "=1+1" in set(data.obs["donor"])
    row_of = {barcode.decode(): row for row, barcode in enumerate(run.counts.barcodes)}
    expected = np.zeros((3, data.n_obs, 2 * FEATURES), int)
    for first, m in ((0, "rna"), (FEATURES, "atac")):
        features = run.counts.modalities[m].features
        for at, row in enumerate(map(row_of.get, data.obs_names)):
            for entry in range(features.start[row], features.start[row + 1]):
                for layer, count in enumerate(features.counts[entry]):
                    expected[layer, at, first + features.feature[entry]] = count
    np.testing.assert_array_equal(data.X.toarray(), expected.sum(axis=0))
    np.testing.assert_array_equal(data.layers["unspliced"].toarray(), expected[1])
    np.testing.assert_array_equal(data.layers["corrected"].toarray(), expected.sum(axis=0) // 2)


def test_the_methods_state_the_cutoffs_and_the_count(run, tmp_path):
    review = Review(run).cut(max_rho_rna=0.25, bound="upper", min_n_atac=1000, exclude_donors="B")
    text = review.export("methods.txt", tmp_path / "m").read_text("utf-8")
    for words in (
        "upper bound of the RNA ambient fraction ≤ 0.25",
        "ATAC molecules ≥ 1,000",
        "leaving out donor B",
        f"{len(review.barcodes)} remained",
    ):
        assert words in text


def invoke(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


def test_filter_prints_only_barcodes_and_flags_override_the_file(run, tmp_path):
    saved = {"max_rho_rna": 0.1, "max_rho_atac": 0.2, "exclude_donors": ["A"], "keep_missing": True}
    file = Review(run).cut(**saved).export("cutoffs.json", tmp_path / "c.json")
    for flags, cutoffs in (
        ([], {}),
        (["--max-rho-rna", 0], {"max_rho_rna": 0}),
        (
            ["--max-rho-rna", 0.12, "--max-rho-atac", 0.3],
            {"max_rho_rna": 0.12, "max_rho_atac": 0.3},
        ),
        (["--cutoffs", file], saved),
        (["--cutoffs", file, "--max-rho-rna", 0.3], saved | {"max_rho_rna": 0.3}),
    ):
        result = invoke("filter", run.folder, *flags)
        assert result.stdout.splitlines() == kept_barcodes(run.folder, **cutoffs)
        assert "Kept " in result.stderr


def test_filter_suggests_the_cutoffs_that_are_not_set(run):
    rna, atac = Review(run).suggestions
    said = invoke("filter", run.folder).stderr
    assert f"--max-rho-rna {rna.value}. " in said and f"--max-rho-atac {atac.value}. " in said
    said = invoke("filter", run.folder, "--max-rho-rna", 0).stderr
    assert "--max-rho-rna" not in said and "--max-rho-atac" in said


def test_filter_refuses_bad_input_with_one_message_and_no_barcodes(run, tmp_path):
    (tmp_path / "typo.json").write_text('{"max_rho": 0.2}')
    (tmp_path / "types.json").write_text('{"exclude_cell_types": ["Monocyte"]}')
    for arguments, words in (
        ([tmp_path], "summary.json"),
        ([run.folder, "--cutoffs", tmp_path / "typo.json"], "max_rho"),
        ([run.folder, "--cutoffs", tmp_path / "none.json"], "none.json"),
        ([run.folder, "--cutoffs", tmp_path / "types.json"], "--cell-types"),
        ([run.folder, "--max-rho-rna", 20], "max-rho-rna"),
    ):
        result = invoke("filter", *arguments)
        assert (result.exit_code, result.stdout) == (1, "")
        assert words in result.stderr


def test_report_is_written_into_the_run(tmp_path):
    run = make_run(tmp_path)
    assert invoke("report", tmp_path, "--max-rho-rna", 0.2).exit_code == 0
    kept = len(kept_barcodes(run.folder, max_rho_rna=0.2))
    assert f"<h2>{kept} kept" in (tmp_path / "report.html").read_text("utf-8")
