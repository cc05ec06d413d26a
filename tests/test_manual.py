"""The tutorial, followed as it is written; python.md on its files; and every page's links."""

import contextlib
import re
import shlex
import subprocess
from pathlib import Path

import anndata
import pandas as pd
import pytest
from click.testing import CliRunner

from ambiscope.cli import main
from tests.manual import ROOT, code_blocks
from tests.programs import program

LINK = re.compile(r"\]\(([\w./-]*[./]\w+|)(?:#([\w-]+))?\)")


def typed(line):
    """What a command says. It runs in this process, since starting each would double the time."""
    command, _, file = line.partition(" > ")
    name, *arguments = shlex.split(command)
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (name, done.exit_code) == ("ambiscope", 0), done.output
    if file:
        Path(file).write_text(done.stdout)
    return done.output


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    """Each command's output. The tests then run in the folder that the tutorial leaves."""
    lines = "".join(code_blocks("tutorial.md", "sh")).replace("\\\n", "").splitlines()
    with contextlib.chdir(tmp_path_factory.mktemp("tutorial")):
        yield {line: typed(line) for line in lines}


def first(said, command):
    return next(text for line, text in said.items() if line.startswith(f"ambiscope {command} "))


def kept():
    return Path("barcodes.txt").read_text().split()


def test_the_run_and_its_cutoff_are_as_told(said):
    assert {line.split()[0] for line in first(said, "check").splitlines()} == {"fine"}
    assert "Alert" not in first(said, "run")
    assert "Suggested: --max-rho-rna" in first(said, "filter")
    truth = pd.read_csv("outs/truth/droplets.tsv", sep="\t", index_col="barcode")
    assert (truth["kind"][kept()] == "singlet").mean() > 0.9
    assert len(kept()) > 0.85 * (truth["kind"] == "singlet").sum()


def test_scanpy_and_seurat_get_the_corrected_counts(said):
    names = {}
    exec(*code_blocks("tutorial.md", "python"), names)
    cells = names["adata"]
    assert list(cells.obs_names) == kept()
    truth = pd.read_csv("outs/truth/droplets.tsv", sep="\t", index_col="barcode").loc[kept()]
    soup = (truth["rho_rna_intra"] * truth["n_rna"]).sum() / truth["n_rna"].sum()
    assert 1 - cells.X.sum() / cells.layers["raw"].sum() == pytest.approx(soup, abs=0.03)

    rscript = program("Rscript", "-e", 'invisible(find.package(c("Seurat", "hdf5r")))')
    script = "".join(code_blocks("tutorial.md", "r")) + "cat(ncol(object), sum(object$nCount_RNA))"
    printed = subprocess.check_output([rscript, "-e", script], text=True)
    assert [*map(float, printed.split()[-2:])] == [cells.n_obs, cells.X.sum()]


def test_the_study_finds_the_mistakes_that_the_tutorial_tells_of(said):
    assert "Donors are not as expected" in first(said, "study")
    assert "confounded with the condition" in first(said, "study")
    planted = pd.read_csv("cohort/truth/mistakes.tsv", sep="\t")
    assert sorted(planted["kind"]) == ["dropout", "swap", "swap"]
    found = pd.read_csv("study/identities.tsv", sep="\t").query("verdict != 'as expected'")
    columns = ["library", "expected", "found"]
    assert found[columns].to_csv(index=False) == planted[columns].to_csv(index=False)
    dropped_out = planted.query("kind == 'dropout'")["expected"]
    listed = pd.read_csv("cohort/sheet.tsv", sep="\t")["donors"].str.split(";").explode()
    donors = set(listed) - set(dropped_out)
    assert set(anndata.read_h5ad("study/cells.h5ad").obs["donor"]) == donors


def test_the_python_page(said):
    names = {}
    exec("".join(code_blocks("python.md", "python")), names)
    assert Path("from_python/droplets.tsv").read_text() == Path("results/droplets.tsv").read_text()
    assert Path("kept.csv").read_text().split() == ["Barcode", *names["adata"].obs_names]
    assert names["curve"].points


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_names_every_page():
    pages, broken = sorted((ROOT / "docs").glob("*.md")), []
    for page in (*pages, *ROOT.glob("*.md")):
        for file, anchor in LINK.findall(page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
