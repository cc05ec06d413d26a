"""A simulated study of 12 libraries and 40 donors, and a multiome, held against their truth."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy
from click.testing import CliRunner
from scipy.stats import binom
from sklearn.metrics import adjusted_rand_score

import ambiscope
from ambiscope.cli import main
from ambiscope.core import pipeline
from ambiscope.core.simulation import read_truth
from ambiscope.qc.exports.study import pseudobulk
from ambiscope.qc.study import counts
from ambiscope.study import running
from benchmarks.study_accuracy import LEAST_CHANGE, discoveries, flagged, planted, with_truth
from tests.integrity.released import unpack_released_runs
from tests.programs import program

SNAKEFILE = Path(__file__).parents[2] / "workflow" / "Snakefile"


def cli(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def tsv(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def assemble(sheet, out, **options):
    return ambiscope.run_study(sheet, out=out, threads=1, **options)


def test_every_planted_mistake_is_named_and_nothing_else(twelve):
    identities = tsv(twelve.out / "identities.tsv")
    assert len(twelve.sheet) == 12 and identities["expected"].nunique() == 40
    assert len(planted(twelve.files)) >= 12
    assert flagged(identities) == planted(twelve.files)
    found = identities.dropna(subset="found")
    assert found["sex_found"].notna().mean() > 0.9


def test_a_person_has_one_name_in_all_libraries(twelve):
    cells = with_truth(twelve.study.table.query("kept"), twelve.files)
    cells = cells.query("true_kind == 'singlet'")
    names = cells.groupby(["true_donor", "library"])["donor"].agg(lambda d: d.mode()[0])
    assert (names.groupby("true_donor").nunique() == 1).all()
    name_of = names.groupby("true_donor").first()
    assert sorted(name_of[name_of != name_of.index]) == ["unknown1", "unknown2"]
    assert (cells["donor"] == cells["true_donor"].map(name_of)).mean() > 0.99
    assert (cells["best_guess"] == cells["donor"]).all()


def test_shared_clusters_are_the_true_types(twelve):
    cells = with_truth(twelve.study.table.query("kept"), twelve.files)
    assert adjusted_rand_score(cells["true_cell_type"].fillna(""), cells["cluster"]) >= 0.9


def test_pydeseq2_holds_its_rate_on_corrected_counts_and_not_on_raw(twelve):
    raw, corrected = (
        discoveries(twelve.out, twelve.files, way, [LEAST_CHANGE]).iloc[0]
        for way in ("raw", "corrected")
    )
    assert raw["false discovery rate"] > 0.2
    # One false gene among so few is already 5%, so this allows for chance. The benchmark does not.
    found = corrected["true found"] + corrected["false found"]
    assert found >= 10 and corrected["false found"] <= binom.ppf(0.9, found, 0.05)


def test_the_cells_are_each_runs_own(twelve, tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "_BLOCK_ENTRIES", 9000)
    study = twelve.study.cut(max_rho_rna=0.25, exceptions={"pool02": {"max_rho_rna": None}})
    cells = scanpy.read_h5ad(study.export("cells.h5ad", tmp_path / "cells.h5ad"))
    assert cells.obs_names.is_unique
    for library, highest in (("pool02", 1), ("pool12", 0.25)):
        run = ambiscope.Run(twelve.out / "libraries" / library)
        kept = run.droplets.query(f"call == 'singlet' and rho_rna <= {highest}")
        ours = cells[cells.obs["library"] == library]
        assert list(ours.obs_names) == [f"{library}_{barcode}" for barcode in kept["barcode"]]
        assert list(ours.obs["rho_rna"]) == list(kept["rho_rna"])
        truth = read_truth(twelve.files / library).set_index("barcode").loc[kept["barcode"]]
        np.testing.assert_allclose(np.ravel(ours.X.sum(axis=1)), truth["n_rna"], rtol=0.02)
        corrected = scanpy.read_10x_h5(run.folder / "corrected.h5")[list(kept["barcode"])]
        assert (ours[:, corrected.var_names].layers["corrected"] != corrected.X).nnz == 0
    table = tsv(twelve.files / "donor_table.tsv").set_index("donor")
    known = cells.obs[cells.obs["donor"].isin(table.index)]
    assert list(known["condition"]) == list(table["condition"][known["donor"]])
    assert cells.obs.query("donor == 'unknown1'")["condition"].isna().all()


def test_the_pseudobulk_sums_the_cells(twelve, tmp_path, monkeypatch):
    monkeypatch.setattr(pseudobulk, "_SAMPLES_AT_ONCE", 50)
    sums = scanpy.read_h5ad(twelve.study.export("pseudobulk.h5ad", tmp_path / "sums.h5ad"))
    cells = scanpy.read_h5ad(twelve.out / "cells.h5ad")
    obs, keys = cells.obs, list(zip(sums.obs["donor"], sums.obs["cluster"], strict=True))
    groups = [obs["donor"].astype(str), obs["cluster"].astype(str)]
    assert list(sums.obs["n_cells"]) == list(obs.groupby(groups).size()[keys])
    assert sums.obs["n_cells"].sum() == len(cells)
    ambient = (obs["rho_rna"] * obs["n_rna"]).groupby(groups).sum()
    rho = ambient / obs["n_rna"].groupby(groups).sum()
    np.testing.assert_allclose(sums.obs["rho_rna"], rho[keys], atol=1e-6)
    stem = twelve.out / "pseudobulk" / "genes" / "cluster_2"
    samples = tsv(f"{stem}.samples.tsv", index_col=0)
    for name, layer in (("raw", None), ("corrected", "corrected")):
        expected = cells.to_df(layer).groupby(groups).sum().loc[keys].set_axis(sums.obs_names)
        assert (sums.to_df(layer) == expected).all(axis=None)
        table = tsv(f"{stem}.{name}.tsv", index_col=0).T
        assert list(table.index) == list(samples.index)
        assert (
            table.reindex(columns=sums.var_names, fill_value=0)
            .eq(expected.loc[table.index])
            .all(axis=None)
        )


def test_the_files_for_tensorqtl_are_as_it_asks(twelve):
    stem = twelve.out / "pseudobulk" / "genes" / "cluster_1"
    bed, covariates = tsv(f"{stem}.bed", index_col=3), tsv(f"{stem}.covariates.tsv", index_col=0)
    assert list(bed.columns) == ["#chr", "start", "end", *covariates.columns]
    assert set(covariates.columns) <= set(tsv(twelve.files / "donor_table.tsv")["donor"])
    assert list(covariates.index) == ["rho_rna", "sex_male", "condition_healthy"]
    assert bed.equals(bed.sort_values(["#chr", "start"])) and (bed["end"] == bed["start"] + 1).all()
    genes = tsv(twelve.files / "genes.gtf", header=None).loc[lambda gtf: gtf[2] == "gene"]
    starts = pd.Series(np.where(genes[6] == "+", genes[3], genes[4]), genes[8].str[9:24])
    assert len(bed) > 100 and list(bed["end"]) == list(starts[bed.index])
    samples = tsv(f"{stem}.samples.tsv", index_col=0)
    table = tsv(f"{stem}.corrected.tsv", index_col=0).rename(columns=samples["donor"])
    ids = tsv(stem.with_name("features.tsv"), index_col=0)["id"]
    shares = (table / table.sum()).rename(index=ids).loc[bed.index, covariates.columns]
    assert bed[covariates.columns].rank(axis=1).equals(shares.rank(axis=1))


def test_the_report_and_the_methods_tell_the_study(twelve, tmp_path):
    study = twelve.study.cut(
        max_rho_rna=0.4, exceptions={"pool02": {"max_rho_rna": 0.5}}, exclude_libraries=["pool03"]
    )
    methods = study.export("methods.txt", tmp_path / "methods").read_text("utf-8")
    kept = study.table.query("kept")
    assert "pool03" not in set(kept["library"])
    for said in (
        "Each of 12 libraries",
        "biallelic SNPs",
        "Counts were corrected",
        "2 were missing",
        "4 were unexpected",
        "2 were of the wrong sex",
        "differed from the records for 2 of",
        f"leaving out library pool03; {len(kept):,} remained",
        "For pool02 we used RNA ambient fraction ≤ 0.5 instead",
    ):
        assert said in methods
    report = (twelve.out / "report.html").read_text("utf-8")
    assert report.count("<td>swapped</td>") == sum(
        v == "swapped" for *_, v in planted(twelve.files)
    )


def test_a_runs_methods_name_its_snps_filters_and_correction(multiome, tmp_path):
    run = ambiscope.Run(multiome.out / "libraries" / "pool1")
    assert cli("export", run.folder, "methods.txt", "--out", tmp_path / "m").exit_code == 0
    methods = (tmp_path / "m").read_text("utf-8")
    assert f"used {[*run.summary.sites.values()][-1]:,} biallelic SNPs" in methods
    assert "mapping quality of 30 and bases a Phred score of 13" in methods
    assert "Counts were corrected" in methods


@pytest.mark.parametrize("folder", [".", "libraries/pool1"])
def test_the_command_writes_every_export(multiome, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    source = multiome.out / folder
    names = [line.split()[0] for line in cli("export", source).stdout.splitlines()]
    assert len(names) >= 10
    for name in names:
        assert cli("export", source, name, "--max-rho-rna", 0.1).stdout == f"{name}\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(names)
    table = pd.read_csv("droplets.csv")
    assert list(table["kept"]) == list(table.eval("call == 'singlet' and rho_rna <= 0.1"))
    refused = cli("export", source, "cells.loom")
    assert refused.exit_code == 1 and "Choose from" in refused.stderr
    assert "lacks" in cli("export", source, "methods.txt", "--exclude-donors", "Nobody").stderr


def test_cutoffs_that_keep_nothing_give_empty_objects(multiome, tmp_path):
    study = multiome.study.cut(min_n_rna=10**8)
    for name in study.exports:
        study.export(name, tmp_path / name)
    assert anndata.read_h5ad(tmp_path / "cells.h5ad").shape == (0, 300)
    assert anndata.read_h5ad(tmp_path / "pseudobulk.h5ad").n_obs == 0


def test_a_table_of_cell_types_replaces_the_clusters(multiome, tmp_path):
    cells = with_truth(multiome.study.table.query("kept"), multiome.files)
    types = cells.set_index("cell")["true_cell_type"].rename("cell_type")[5:]
    types.to_csv(tmp_path / "types.csv")
    study = ambiscope.StudyReview(multiome.out, cell_types=tmp_path / "types.csv")
    obs = anndata.read_h5ad(study.export("pseudobulk.h5ad", tmp_path / "sums.h5ad")).obs
    sizes = obs.groupby("cluster", observed=True)["n_cells"].sum().to_dict()
    assert sizes == types.value_counts().to_dict() | {"unlabelled": 5}


def read_multiome(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("ignore", FutureWarning)
        return mudata.read_h5mu(path)


def test_the_multiome_opens_in_muon(multiome):
    """In a process of its own, since importing muon compiles UMAP unless numba is off."""
    script = "import muon, sys; d = muon.read(sys.argv[1]); print(*d.mod, d['atac'].n_obs)"
    command = [sys.executable, "-c", script, multiome.out / "cells.h5mu"]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert printed.decode() == f"rna atac {multiome.study.libraries['kept'].sum()}\n"


def test_peaks_that_differ_are_counted_again_from_reads_or_fragments(multiome, tmp_path):
    data = read_multiome(multiome.out / "cells.h5mu")
    assert list(data.mod) == ["rna", "atac"] and list(data.obs_names) == list(
        data["atac"].obs_names
    )
    assert (data["rna"].X != anndata.read_h5ad(multiome.out / "cells.h5ad").X).nnz == 0
    atac = data["atac"]
    places = atac.var_names.str.extract(r"(?P<contig>.+):(?P<start>\d+)-(?P<end>\d+)")
    places = places.astype({"start": int, "end": int})
    called = [len(tsv(multiome.files / peaks, header=None)) for peaks in multiome.sheet["peaks"]]
    assert max(called) < len(places) <= 300

    fragments = tsv(multiome.files / "pool2/atac_fragments.tsv.gz", comment="#", header=None)
    pairs = fragments.merge(places.reset_index(), left_on=0, right_on="contig")
    inside = pairs[(pairs[1] - 4 < pairs["end"]) & (pairs[2] + 5 > pairs["start"])]  # Tn5's shift
    ours = atac[(data.obs["library"] == "pool2").to_numpy()]
    plain = pd.crosstab(inside[3], inside["index"])
    plain = plain.reindex(index=ours.obs["barcode"], columns=places.index, fill_value=0)
    assert (plain == ours.X.toarray()).all(axis=None)

    raw, corrected = ours.X.toarray(), ours.layers["corrected"].toarray()
    own = tsv(multiome.files / multiome.sheet["peaks"]["pool2"], header=None)
    own = own.merge(places.reset_index(), left_on=0, right_on="contig")
    was_called = places.index.isin(own["index"][own[1].between(own["start"], own["end"])])
    removed = [1 - corrected[:, p].sum() / raw[:, p].sum() for p in (was_called, ~was_called)]
    assert (corrected >= 0).all() and (corrected <= raw).all()
    assert removed[0] > 0.15 and removed[1] == pytest.approx(removed[0], abs=0.05)

    files = [multiome.files / name / "atac_fragments.tsv.gz" for name in multiome.sheet.index]
    sheet = multiome.sheet_of_runs(tmp_path / "sheet", multiome.sheet.index, fragments=files)
    assemble(sheet, tmp_path / "study")
    assert (read_multiome(tmp_path / "study/cells.h5mu")["atac"].X != atac.X).nnz == 0


def test_a_library_that_cannot_be_counted_again_has_no_peaks_and_not_zeros(multiome, tmp_path):
    wrong = [multiome.files / "pool1/atac_fragments.tsv.gz"] * 2
    sheet = multiome.sheet_of_runs(tmp_path / "sheet", multiome.sheet.index, fragments=wrong)
    study = assemble(sheet, tmp_path / "study")
    assert ["pool2" in a.message for a in study.alerts if a.code == "peaks_not_counted"] == [True]
    data = read_multiome(study.folder / "cells.h5mu")
    assert set(data["atac"].obs["library"]) == {"pool1"}
    assert list(data.obsm["atac"]) == list(data.obs["library"] == "pool1")


R_REPORT = """
for (script in commandArgs(TRUE)) local({
    source(script, local = TRUE, chdir = TRUE, encoding = "UTF-8")
    sums <- lapply(Assays(object), function(a) colSums(GetAssayData(object, "counts", assay = a)))
    found <- list(cells = colnames(object), sums = setNames(sums, Assays(object)), obs = object[[]])
    jsonlite::write_json(found, paste0(script, ".json"), dataframe = "columns", digits = NA)
})
"""


def test_the_objects_open_in_seurat(twelve, multiome, tmp_path):
    rscript = program("Rscript", "-e", 'invisible(find.package(c("Seurat", "hdf5r")))')
    (tmp_path / "report.R").write_text(R_REPORT)
    scripts = [each.out / "load_seurat.R" for each in (twelve, multiome)]
    done = subprocess.run(
        [rscript, tmp_path / "report.R", *scripts], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    objects = (
        {"rna": anndata.read_h5ad(twelve.out / "cells.h5ad")},
        read_multiome(multiome.out / "cells.h5mu").mod,
    )
    for script, modalities in zip(scripts, objects, strict=True):
        found, obs = json.loads(script.with_suffix(".R.json").read_bytes()), modalities["rna"].obs
        assert found["cells"] == list(obs.index)
        assert found["sums"] == {
            m.upper() + suffix: data.to_df(layer).sum(axis=1).tolist()
            for m, data in modalities.items()
            for suffix, layer in (("", "corrected"), ("raw", None))
        }
        for name in ("library", "donor", "cluster", "condition", "rho_rna"):
            assert found["obs"][name] == [None if pd.isna(v) else v for v in obs[name]]


def test_finished_libraries_are_kept_and_a_failure_stops_no_other(multiome, tmp_path, monkeypatch):
    ran, real = [], pipeline.run

    def run(inputs, settings, out, *more):
        ran.append(out.name)
        return real(inputs, settings, out, *more)

    monkeypatch.setattr(pipeline, "run", run)
    sheet, out = tmp_path / "sheet.csv", tmp_path / "study"
    shutil.copytree(multiome.files / "pool2", tmp_path / "pool2")
    finished, vcf = multiome.out / "libraries" / "pool1", multiome.files / "donors.vcf.gz"

    def study(donors):
        sheet.write_text(
            "name,bam,vcf,donors,run\n"
            f"broken,gone.bam,{vcf},,\n"
            f"../two,pool2/gex_possorted_bam.bam,{vcf},{donors},\n"
            f"one,,,,{finished}\nagain,,,,{finished}\n"
        )
        ran.clear()
        return cli("study", sheet, "--out", out, "--threads", 1)

    done = study(multiome.sheet["donors"]["pool2"])
    assert done.exit_code == 3 and "Failed: broken: gone.bam: It does not exist." in done.stderr
    assert ran == ["broken", "two"]
    libraries = tsv(out / "libraries.tsv", index_col=0)
    assert list(libraries["status"]) == ["failed", "done", "done", "failed"]
    assert "count twice" in libraries["problem"]["again"] and pd.isna(
        libraries["singlets"]["broken"]
    )
    assert set(anndata.read_h5ad(out / "cells.h5ad").obs["library"]) == {"../two", "one"}

    (tmp_path / "pool2/gex_possorted_bam.bam").write_text("other reads under the same name")
    again = cli("study", sheet, "--out", out, "--only", "two")
    assert again.exit_code == 1 and ran[-2:] == ["two", "two"]

    shutil.rmtree(tmp_path / "pool2")
    study(multiome.sheet["donors"]["pool2"])
    assert ran == ["broken"] and tsv(out / "libraries.tsv", index_col=0).equals(libraries)
    # A row that has changed is run again, and a failure of that does not cost the earlier run.
    assert "Failed: ../two" in study("donor2;donor4").stderr
    assert ran == ["broken", "two"] and len(ambiscope.Run(out / "libraries/two").droplets)


def test_a_study_takes_no_folder_of_other_files_and_no_run_that_has_changed(twelve, tmp_path):
    run = shutil.copytree(twelve.out / "libraries/pool02", tmp_path / "own" / "run")
    (sheet := tmp_path / "sheet").write_text(f"run\n{run}\n")
    refused = cli("study", sheet, "--out", tmp_path / "own")
    assert "is not empty" in refused.stderr and list((tmp_path / "own").iterdir()) == [run]
    assert list(assemble(sheet, tmp_path / "study").libraries["library"]) == ["run"]
    shutil.copy(twelve.out / "libraries/pool04/summary.json", run)
    assert "was run again" in cli("export", tmp_path / "study", "cells.h5ad").stderr
    (tmp_path / "study/study.json").write_text('{"format": 99}')
    assert "A newer Ambiscope" in cli("export", tmp_path / "study").stderr


def test_a_study_replaces_no_folder_that_it_did_not_run(twelve, tmp_path):
    libraries = tmp_path / "study" / "libraries"
    for name in ("a", "b"):
        shutil.copytree(twelve.out / "libraries" / f"pool0{' ab'.index(name)}", libraries / name)
    (libraries / "c").mkdir()
    (libraries / "c" / "reads.bam").write_text("mine")
    before = sorted(libraries.rglob("*"))
    (sheet := tmp_path / "sheet").write_text(
        "name,bam,run\na,gone.bam,\nb,,study/libraries/a\nc,study/libraries/c/reads.bam,\n"
    )
    problems = assemble(sheet, tmp_path / "study").problems
    assert {name: each.code for name, each in problems.items()} == dict.fromkeys(
        "bc", "output_exists"
    )
    assert sorted(libraries.rglob("*")) == before


def test_a_donor_who_is_treated_by_library_stays_apart_in_the_pseudobulk(twelve, tmp_path):
    names = ["pool02", "pool10"]
    (tmp_path / "bad.gtf").write_text("which is no reason to lose the study")
    columns = {"Treatment": ["none", "LPS"], "day": [1, 2.5], "gtf": "bad.gtf"}
    study = assemble(twelve.sheet_of_runs(tmp_path / "sheet", names, **columns), tmp_path / "study")
    assert "genes_not_placed" in [alert.code for alert in study.alerts]
    obs = anndata.read_h5ad(study.folder / "pseudobulk.h5ad").obs
    assert obs.groupby(["donor", "cluster"], observed=True).size().max() == 2
    found = set(zip(obs["library"], obs["condition"], obs["day"], strict=True))
    assert found == {("pool02", "none", 1), ("pool10", "LPS", 2.5)}


def test_a_wrong_sex_is_named_so_without_a_list_of_donors(twelve, tmp_path):
    library, donor, *_ = min(row for row in planted(twelve.files) if row[1] == row[2] != "")
    run = shutil.copytree(twelve.out / "libraries" / library, tmp_path / "run")
    summary = json.loads((run / "summary.json").read_bytes())
    summary["settings"]["donors"] = []
    (run / "summary.json").write_text(json.dumps(summary))
    sheet = twelve.sheet_of_runs(tmp_path / "sheet", [library], ["vcf"], run=[run])
    running.run_study(sheet, tmp_path / "study", twelve.files / "donor_table.tsv")
    rows = ambiscope.StudyReview(tmp_path / "study").identities.set_index("found")
    assert rows["verdict"].isna().any()
    assert list(rows.loc[donor, ["expected", "verdict"]]) == [donor, "swapped"]


def test_runs_of_the_first_release_make_a_study(tmp_path):
    unpack_released_runs(tmp_path)
    names = ["multiome", "matrix", "cellsnp", "learned"]
    (tmp_path / "sheet").write_text("\n".join(["run", *names]))
    study = assemble(tmp_path / "sheet", tmp_path / "study")
    assert not study.problems
    kept = [len(ambiscope.Review(tmp_path / name).barcodes) for name in names]
    assert list(study.libraries["kept"]) == kept
    assert set(study.table.query("library == 'matrix' and kept")["donor"]) == {"matrix"}
    assert study.libraries.set_index("library")["doublet_share"].isna()["matrix"]
    assert "cellsnp" not in set(anndata.read_h5ad(study.folder / "cells.h5ad").obs["library"])


def test_snakemake_runs_a_job_for_each_library_and_multiqc_reads_them(multiome, tmp_path):
    snakemake, multiqc = program("snakemake"), program("multiqc")
    runs = [None, multiome.out / "libraries/pool2"]
    columns = ("rna_bam", "vcf", "donors")
    sheet = multiome.sheet_of_runs(tmp_path / "my sheet", ["pool1", "pool2"], columns, run=runs)
    sheet.write_text(f"{sheet.read_text()}broken\tgone.bam\t\t\t\n")
    config = f"sheet={sheet}", "out=my study", f"donor_table={multiome.files / 'donor_table.tsv'}"
    folders = Path(sys.executable).parent, Path(multiqc).parent, os.environ["PATH"]
    done = subprocess.run(
        [snakemake, "-s", SNAKEFILE, "--cores", "1", "--config", *config],
        cwd=tmp_path,
        env=os.environ | {"PATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Left out: broken: " in done.stderr, done.stderr
    assert done.stderr.count("rule library:") == 3
    assert sorted(mark.name for mark in tmp_path.glob("my study/.done/*")) == ["pool1", "pool2"]
    own = json.loads((runs[1] / "ambiscope_mqc.json").read_bytes())
    whole = json.loads((tmp_path / "my study/ambiscope_mqc.json").read_bytes())
    assert own.pop("data") == {"pool2": pytest.approx(whole.pop("data")["pool2"], abs=1e-5)}
    assert own == whole
    out = tmp_path / "my study"
    libraries = tsv(out / "libraries.tsv", index_col=0).drop("broken")
    assert tsv(out / "identities.tsv")["sex_expected"].notna().any()
    (table,) = (out / "multiqc/multiqc_data").glob("multiqc_ambiscope*.txt")
    found = tsv(table, index_col=0)
    assert list(found.index) == ["pool1", "pool2"]
    for name in ("singlets", "median_rho_rna"):
        assert list(found[name]) == pytest.approx(list(libraries[name]), abs=1e-5)
