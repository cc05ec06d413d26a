"""A simulated study against its truth: the audit, the clusters, and PyDESeq2 on the pseudobulk."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

import ambiscope
from ambiscope.base.counts_file import save_counts
from ambiscope.core.simulation import STUDY_PRESETS, StudyScenario, read_truth
from ambiscope.core.simulation.cohort import library_pool, make_cohort
from ambiscope.core.simulation.counts import count_pool
from ambiscope.core.simulation.study import DONOR_TABLE, SHEET, write_shared_files
from benchmarks.harness import Bench

STUDY = STUDY_PRESETS["study"].but(nuclei=800, genes=1500, cell_types=4)
_TINY = STUDY.but(nuclei=200, depth=1500, genes=300, empties=1500, cell_types=2)
_FDR = 0.05
LEAST_CHANGE = 0.25  # the log2 fold change that the manual tests against
# The counts and the design. The first is the manual's.
WAYS = {
    "corrected": ("corrected", "~ sex + condition"),
    "raw": ("raw", "~ sex + condition"),
    "corrected, with rho": ("corrected", "~ sex + rho_rna + condition"),
    "raw, with rho": ("raw", "~ sex + rho_rna + condition"),
}
_VERDICTS = {
    "swap": "swapped",
    "wrong sex": "swapped",
    "dropout": "missing",
    "stranger": "unexpected",
}


def finished_study(scenario: StudyScenario, seed: int, folder: Path, threads: int = 1) -> None:
    """A simulated study whose sheet names finished runs. Without BAMs, it is ten times as quick."""
    folder.mkdir()
    cohort = make_cohort(scenario, seed)
    write_shared_files(cohort, folder)
    sheet = pd.read_csv(folder / SHEET, sep="\t")[["name", "gtf", "vcf", "donors"]]
    for number, row in enumerate(sheet.itertuples()):
        counts, _, truth = count_pool(library_pool(cohort, number), threads=threads)
        save_counts(counts, own := folder / row.name)
        (own / "truth").mkdir()
        pd.DataFrame(truth.droplets).to_csv(own / "truth/droplets.tsv", sep="\t", index=False)
        given = {"counts": own, "vcf": folder / row.vcf, "donors": row.donors.split(";")}
        ambiscope.run(**given, out=folder / "runs" / row.name, threads=threads)
    sheet.assign(run="runs/" + sheet["name"]).to_csv(folder / SHEET, sep="\t", index=False)
    changed = np.array(cohort.genome.genes.ids)[truth.profiles["rna"].log2_fold_change != 0]
    (folder / "truth/changed.txt").write_text("\n".join(changed))


def planted(simulated: Path) -> set[tuple[str, str, str, str]]:
    """The rows that the audit should flag. A stranger's name is the audit's to give."""
    rows = pd.read_csv(simulated / "truth" / "mistakes.tsv", sep="\t", na_filter=False)
    return {
        (
            row.library,
            row.expected,
            "" if row.kind == "stranger" else row.found,
            _VERDICTS[row.kind],
        )
        for row in rows.itertuples()
    }


def flagged(identities: pd.DataFrame) -> set[tuple[str, str, str, str]]:
    rows = identities[identities["verdict"] != "as expected"].fillna("")
    found = rows["found"].str.replace(r"^unknown\d+$", "", regex=True)
    return set(zip(rows["library"], rows["expected"], found, rows["verdict"], strict=True))


def with_truth(cells: pd.DataFrame, simulated: Path) -> pd.DataFrame:
    """`library` and `barcode` find each cell's true kind, donor and type, as `true_...`."""
    truth = pd.concat(
        read_truth(simulated / name).set_index("barcode").add_prefix("true_").assign(library=name)
        for name in cells["library"].unique()
    )
    return cells.join(truth.set_index("library", append=True), on=["barcode", "library"])


def differential(
    sums: anndata.AnnData, cluster: str, layer: str, design: str, changes: Sequence[float]
) -> Iterator[pd.Series]:
    """Adjusted p-values by gene ID, as docs/studies.md has it, against each of the changes."""
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    obs = sums.obs
    chosen = sums[
        (obs["cluster"] == cluster)
        & (obs["n_cells"] >= 10)
        & (obs["identity"] == "as expected")
        & obs["condition"].notna()
    ]
    counts = chosen.to_df(None if layer == "raw" else layer).set_axis(sums.var["gene_ids"], axis=1)
    mostly_own = counts.sum().to_numpy() > chosen.to_df().sum().to_numpy() / 2  # in raw counts, all
    counts = counts.loc[:, ((counts >= 10).mean() >= 0.25) & mostly_own]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fit = DeseqDataSet(counts=counts, metadata=chosen.obs, design=design, n_cpus=1, quiet=True)
        fit.deseq2()
        for change in changes:
            beyond = {"lfc_null": change, "alt_hypothesis": "greaterAbs"} if change else {}
            test = DeseqStats(
                fit, ["condition", "disease", "healthy"], n_cpus=1, quiet=True, **beyond
            )
            test.summary()
            yield test.results_df["padj"]


def discoveries(out: Path, simulated: Path, way: str, changes: Sequence[float]) -> pd.DataFrame:
    """Over all clusters, for each least change. Only the first cell type truly differs."""
    sums = anndata.read_h5ad(out / "pseudobulk.h5ad")
    cells = with_truth(anndata.read_h5ad(out / "cells.h5ad", backed="r").obs, simulated)
    types = pd.crosstab(cells["cluster"], cells["true_cell_type"]).idxmax(axis=1)
    changed = (simulated / "truth/changed.txt").read_text().split()
    found = pd.DataFrame(0, list(changes), ["true found", "false found"])
    for cluster, kind in types.items():
        for change, p in zip(
            changes, differential(sums, cluster, *WAYS[way], changes), strict=True
        ):
            is_right = p.index[p < _FDR].isin(changed) & (kind == "type1")
            found.loc[change] += is_right.sum(), (~is_right).sum()
    rate = found["false found"] / found.sum(axis=1).clip(lower=1)
    return found.assign(**{"truly changed": len(changed), "false discovery rate": rate})


def run(bench: Bench) -> None:
    from sklearn.metrics import adjusted_rand_score

    simulated, out = bench.scratch / "files", bench.folder()
    finished_study(_TINY if bench.tiny else STUDY, bench.seed, simulated, bench.threads)
    study = ambiscope.run_study(
        simulated / SHEET, out=out, donor_table=simulated / DONOR_TABLE, threads=bench.threads
    )
    wanted, found = planted(simulated), flagged(study.identities)
    bench.record("audit", "planted", len(wanted))
    bench.record("audit", "missed", len(wanted - found), at_most=0)
    bench.record("audit", "flagged wrongly", len(found - wanted), at_most=0)
    cells = with_truth(study.table.query("kept"), simulated)
    index = adjusted_rand_score(cells["true_cell_type"].fillna(""), cells["cluster"].fillna(""))
    bench.record("clusters", "adjusted Rand index", index, at_least=0.9)
    for way in WAYS:
        for change, figures in discoveries(out, simulated, way, (0, LEAST_CHANGE)).iterrows():
            for name, value in figures.items():
                is_held = (way, change, name) == ("corrected", LEAST_CHANGE, "false discovery rate")
                case = f"PyDESeq2, {way}, beyond {change:g}"
                bench.record(case, name, value, at_most=_FDR if is_held else None)
