"""`ambiscope run` and `ambiscope.run`, as a user's script meets them."""

import contextlib
import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pytest

import ambiscope
from ambiscope.core.simulation import PRESETS, read_truth, score, simulate

POOL = PRESETS["demo"].but(nuclei=80, depth=1500, empties=600, genes=300, peaks=300, donors=3)
COMMAND = [sys.executable, "-m", "ambiscope", "run"]


def cli(*flags):
    return subprocess.run([*COMMAND, *map(str, flags)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    inputs = simulate(POOL, 3, folder, 1)
    files = {"rna_bam": inputs.rna_bam[0], "atac_bam": inputs.atac_bam[0], "vcf": inputs.vcf[0]}
    return folder, files | {"peaks": inputs.peaks}


def flags(files):
    return [word for role, path in files.items() for word in ("--" + role.replace("_", "-"), path)]


@pytest.fixture(scope="module")
def out(pool, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "results"
    done = cli(*flags(pool[1]), "--threads", 2, "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_the_files_of_a_run(pool, out):
    droplets = pd.read_csv(out / "droplets.tsv", sep="\t")
    per_library = ["rho_{}", "rho_{}_lo", "rho_{}_hi", "rho_{}_ml", "n_{}", "n_{}_informative"]
    first = ["barcode", "call", "donor", "donor2", "p_empty", "p_singlet", "p_doublet"]
    first += [name.format(m) for m in ("rna", "atac") for name in per_library]
    assert list(droplets.columns[: len(first)]) == first
    assert score(droplets, read_truth(pool[0]))["recall"] > 0.95
    posteriors = droplets[["p_empty", "p_singlet", "p_doublet"]]
    assert posteriors.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert (droplets.donor2.notna() == (droplets.call == "doublet")).all()
    assert (droplets.rho_rna.between(droplets.rho_rna_lo, droplets.rho_rna_hi)).all()

    donors = pd.read_csv(out / "donors.tsv", sep="\t")
    assert list(donors.columns[:3]) == ["donor", "cell_share", "soup_share"]
    assert donors[["cell_share", "soup_share"]].sum().to_numpy() == pytest.approx(1, abs=1e-5)

    summary = json.loads((out / "summary.json").read_text())
    assert {call: n for call, n in summary["calls"].items() if n} == dict(
        droplets.call.value_counts()
    )
    assert summary["fitted"]["modalities"]["atac"]["reads"] == "intra"
    assert str(pool[0]) not in json.dumps(summary)


def test_python_gives_the_same_on_one_thread(pool, out, tmp_path):
    run = ambiscope.run(**pool[1], threads=1, out=tmp_path)
    for name in ("droplets.tsv", "donors.tsv"):
        assert (run.folder / name).read_bytes() == (out / name).read_bytes()


def test_a_folder_gives_the_same_as_its_files(pool, tmp_path):
    assert cli("--from", pool[0], "--vcf", pool[1]["vcf"], "--out", tmp_path / "a").returncode == 0
    by_folder = ambiscope.Run(tmp_path / "a")
    files = {
        role: [pool[0] / name for name in names] if "bam" in role else pool[0] / names[0]
        for role, names in by_folder.summary.inputs.items()
    }
    assert {"rna_bam", "atac_bam", "peaks", "matrix"} <= files.keys()
    assert by_folder.droplets.equals(ambiscope.run(**files, out=tmp_path / "b").droplets)


def test_kept_counts_fit_again_without_the_bams(pool, out, tmp_path):
    def again(name, **settings):
        return ambiscope.run(counts=out, vcf=pool[1]["vcf"], out=tmp_path / name, **settings)

    first = ambiscope.Run(out).droplets
    assert again("same").droplets.equals(first)
    inter, everything = (again(reads, reads=reads).droplets for reads in ("inter", "all"))
    for column in ("n_rna_informative", "n_atac_informative"):
        assert inter[column].sum() > 0
        assert (first[column] + inter[column]).equals(everything[column])
    assert list(again("two", donors="donor1,donor3").donors.donor[:2]) == ["donor1", "donor3"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"vcf": "nowhere.vcf"}, "nowhere.vcf"),
        ({"rna_bam": "cut.bam"}, "cut.bam"),
        ({"donors": "donor1,nobody"}, "nobody"),
        ({"min_mapq": -1}, "min-mapq"),
        ({"min_molecules": 10**6}, "gex_possorted_bam.bam: No droplet"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(pool, tmp_path, monkeypatch, change, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.bam").write_bytes(pool[1]["rna_bam"].read_bytes()[:-5000])
    done = cli(*flags(pool[1] | change), "--out", "results")
    assert done.returncode == 1
    assert named in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert os.listdir() == ["cut.bam"]  # noqa: PTH208


def test_an_earlier_result_is_never_overwritten(pool, out):
    before = (out / "droplets.tsv").read_bytes()
    with pytest.raises(ambiscope.InputError, match="already exists"):
        ambiscope.run(rna_bam=pool[1]["rna_bam"], vcf=pool[1]["vcf"], out=out)
    assert (out / "droplets.tsv").read_bytes() == before


def test_a_misspelled_keyword_is_not_ignored(tmp_path):
    with pytest.raises(TypeError, match="donor"):
        ambiscope.run(donor="a", out=tmp_path)


def test_a_terminal_gets_progress_bars(pool, tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, *flags(pool[1]), "--out", tmp_path]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal ends on Linux
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    assert b"Counting RNA" in shown
    assert b"Calling droplets" in shown


def imports_of(*words):
    command = [sys.executable, "-X", "importtime", "-m", "ambiscope", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_does_not_wait_for_numba_or_pandas():
    imported = imports_of("--help")
    assert "click" in imported
    assert not imported & {"numpy", "numba", "pandas", "fastapi", "sqlalchemy"}


def test_a_usual_run_does_not_wait_for_scipy_or_pandas(pool, out, tmp_path):
    """numba imports SciPy to compile, and to load a kernel that calls such as an array's `max`."""
    imported = imports_of("run", *flags(pool[1]), "--out", tmp_path / "again")
    assert "numba" in imported
    assert not imported & {"scipy.linalg", "scipy.sparse", "pandas"}


def test_a_cellsnp_folder_of_all_barcodes_has_its_empty_droplets_called_empty(pool, out, tmp_path):
    ambiscope.count(counts=out, out=tmp_path / "counts")
    folders = {"cellsnp": tmp_path / "counts/rna", "atac_cellsnp": tmp_path / "counts/atac"}
    run = ambiscope.run(**folders, vcf=pool[1]["vcf"], out=tmp_path / "run")
    assert len(run.droplets) == run.summary.n_barcodes > 500
    scores = score(run.droplets, read_truth(pool[0]))
    assert scores["empties_called_cells"] == 0
    assert scores["recall"] > 0.9
    assert (run.droplets.call == "empty").sum() > 0.95 * (len(run.droplets) - POOL.nuclei)
