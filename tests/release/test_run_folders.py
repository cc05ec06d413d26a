"""Run folders and counts that 0.1.0 wrote open whole."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.base import run_folder
from ambiscope.base.columns import DONOR_COLUMNS, DROPLET_COLUMNS, DTYPES, Column
from ambiscope.base.counts_file import load_counts, save_counts, select_barcodes
from ambiscope.base.summary import RUN_FORMAT
from ambiscope.cli import main
from tests.integrity.released import unpack_released_runs

SHAPES = ("multiome", "matrix")
TABLES = {"droplets": DROPLET_COLUMNS, "donors": DONOR_COLUMNS}


def cli(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def as_written(path):
    return pd.read_csv(path, sep="\t", float_precision="round_trip")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_value_is_read(stored, shape):
    run = ambiscope.Run(stored / shape)
    for name in TABLES:
        written, read = as_written(run.folder / f"{name}.tsv"), getattr(run, name)
        for column, values in written.items():
            assert read[column].isna().tolist() == values.isna().tolist(), column
            assert read[column].dropna().tolist() == values.dropna().tolist(), column
    written = json.loads((run.folder / "summary.json").read_text())
    assert run.summary.calls == written["calls"]
    assert [a.code for a in run.summary.alerts] == [a["code"] for a in written["alerts"]]
    assert len(run.counts.barcodes) == written["n_barcodes"]


@pytest.mark.parametrize("shape", SHAPES)
def test_filter_and_report_keep_the_same_droplets(stored, answers, shape):
    cutoff = ("--max-rho-rna", answers["cutoffs"]["max_rho_rna"])
    kept = answers["filter"][shape]
    assert cli("filter", stored / shape, *cutoff) == kept
    cli("report", stored / shape, *cutoff)
    assert f"{len(kept.split())} kept, " in (stored / shape / "report.html").read_text()


def test_match_names_the_learned_donor(stored, answers):
    assert "unknown1\tsame person\tunknown1" in answers["match"]
    now = cli("match", stored / "multiome", "--run", stored / "multiome")
    assert "unknown1\tsame person\tunknown1" in now
    assert now.startswith(answers["match"].splitlines()[0])  # new columns come last


@pytest.mark.parametrize("shape", SHAPES)
def test_its_counts_are_fitted_again(stored, shape, tmp_path):
    flags = ("--pool-size", 3) if shape == "multiome" else ()
    cli("run", "--counts", stored / shape, *flags, "--threads", 1, "--out", tmp_path / "again")
    old, new = (ambiscope.Run(folder).droplets for folder in (stored / shape, tmp_path / "again"))
    both = old.query("call == 'singlet'").merge(new, "left", on="barcode")
    assert both["n_rna_x"].tolist() == both["n_rna_y"].tolist()
    assert (both["call_y"] == "singlet").mean() > 0.7


@pytest.mark.parametrize(
    ("folder", "origin"),
    [
        ("multiome", "reads"),
        ("matrix", "matrix"),
        ("cellsnp-and-matrix", "cellsnp"),
        ("others/cellsnp", "cellsnp"),
    ],
)
def test_counts_know_their_origin_and_keep_it(stored, folder, origin, tmp_path):
    unpack_released_runs(stored / "others")
    counts = load_counts(stored / folder)
    assert counts.origins == {origin}
    save_counts(select_barcodes(counts, np.arange(0)), tmp_path)  # no molecule left to judge by
    assert load_counts(tmp_path).origins == {origin}


@pytest.mark.parametrize("name", TABLES)
def test_a_column_that_the_release_lacks_says_when_it_came(stored, name):
    header = as_written(stored / "multiome" / f"{name}.tsv").columns
    assert [c.name for c in TABLES[name] if c.since == 1] == list(header)
    assert max(c.since for c in TABLES[name]) <= RUN_FORMAT


@pytest.mark.parametrize("kind", DTYPES)
@pytest.mark.parametrize("name", TABLES)
def test_a_later_column_is_blank_in_an_older_run_only(stored, monkeypatch, name, kind):
    first, *rest = TABLES[name]
    columns = (first, Column("later", kind, "", since=RUN_FORMAT + 1), *rest)
    monkeypatch.setattr(run_folder, f"{name[:-1].upper()}_COLUMNS", columns)
    table = getattr(ambiscope.Run(stored / "multiome"), name)
    assert list(table) == [column.name for column in columns]
    assert len(table) and table["later"].isna().all() and table["later"].dtype == DTYPES[kind]

    newer = ambiscope.Run(stored / "multiome")
    newer.summary.format = RUN_FORMAT + 1
    with pytest.raises(ambiscope.InputError, match=f"{name}.tsv is missing or damaged"):
        getattr(newer, name)


@pytest.mark.parametrize(("name", "column"), [("droplets", "rho_rna"), ("donors", "soup_share")])
def test_a_missing_column_of_its_own_format_is_an_error(stored, name, column):
    path = stored / "multiome" / f"{name}.tsv"
    pd.read_csv(path, sep="\t", dtype=str).drop(columns=column).to_csv(path, sep="\t", index=False)
    with pytest.raises(ambiscope.InputError, match=f"{name}.tsv is missing or damaged"):
        getattr(ambiscope.Run(path.parent), name)
