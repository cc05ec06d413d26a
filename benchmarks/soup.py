"""Real cells with added soup and debris, beside SoupX, CellSweep and emptyDrops."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.correction.tenx import write_mtx_folder
from ambiscope.core.sparse import CountMatrix
from benchmarks.added_soup import (
    PBMC,
    Sample,
    correction_gain,
    fixed,
    markers_kept,
    molecules,
    pbmc,
    recovery,
    varying,
)
from benchmarks.harness import ROOT, Bench, Timing

_SCRIPTS = ROOT / "benchmarks" / "scripts"
# The program on PATH, its script, and how many times as long as Ambiscope it is meant to take.
_PEERS = {
    "SoupX": ("soupx-Rscript", "call_soupx.R", 3),
    "CellSweep": ("cellsweep-python", "call_cellsweep.py", 10),
}
_EMPTY_DROPS = "dropletutils-Rscript"
_DOSES = {
    "7%": fixed(0.07),
    "20%": fixed(0.2),
    "35%": fixed(0.35),
    "50%": fixed(0.5),
    "Beta(2, 10)": varying(2, 10),
    "800 molecules": molecules(800),
}
_WITH_PEERS = ("35%", "Beta(2, 10)")  # they take long
_DEBRIS = np.repeat([400, 1000, 4000, 10_000], 50)


def run(bench: Bench) -> None:
    if not PBMC.is_dir():
        bench.note("PBMC 4k is not in ../shared/data.")
        return
    sample = pbmc()
    before = {"Ambiscope": sample.fit.table["rho_rna"]}
    ours, out = bench.ambiscope("run", Inputs(matrix=PBMC))
    bench.record_timing("Untouched: Ambiscope", ours)
    bench.record("Untouched: Ambiscope", "mean rho", Run(out).droplets["rho_rna"].mean())
    for name, timing, table in _peers(bench, sample, PBMC):
        case, before[name] = f"Untouched: {name}", table["rho_rna"]
        bench.record_timing(case, timing)
        bench.record(case, "x Ambiscope", timing.wall / ours.wall, at_least=_PEERS[name][2])
        bench.record(case, "mean rho", table["rho_rna"].mean())
    for number, (label, dose) in enumerate(list(_DOSES.items())[: 1 if bench.tiny else None]):
        _dose(bench, label, sample.dosed(dose, bench.seed + number), before)
    _debris(bench, sample.with_debris(_DEBRIS, bench.seed))
    bench.note(
        "Each tool is scored against the dose added to its own estimate of the untouched cells. "
        "The peers are given the cells and their clusters, which they need."
    )
    programs = [*(peer[0] for peer in _PEERS.values()), _EMPTY_DROPS]
    if absent := [program for program in programs if not shutil.which(program)]:
        bench.note(f"Not on PATH: {', '.join(absent)}.")


def _dose(bench: Bench, label: str, dosed: Sample, before: dict[str, pd.Series]) -> None:
    expected = dosed.expected(before["Ambiscope"])
    filtered = dosed.only(dosed.cell)
    for name, found, most in (("Ambiscope", dosed, 0.015), ("Ambiscope, filtered", filtered, 0.05)):
        case, figures = f"{label}: {name}", recovery(found.fit.table, expected)
        bench.record(case, "bias", figures["bias"], at_most=most, at_least=-most)
        bench.record(case, "error", figures["error"], at_most=0.021 if found is dosed else None)
        bench.record(case, "coverage", figures["coverage"], at_least=0.9)
        bench.record(case, "width", figures["width"])
    gain = correction_gain(pbmc(), dosed, _annotation("Annotation"))
    bench.record(f"{label}: Ambiscope", "correction", gain, at_least=0.95)
    clusters = _annotation("Cluster")
    kept = markers_kept(pbmc(), dosed, clusters.index[clusters == clusters.value_counts().idxmin()])
    bench.record(f"{label}: Ambiscope", "rarest type's markers", kept, at_least=0.95)
    if label in _WITH_PEERS:
        for name, _, table in _peers(bench, dosed, _written(bench, dosed)):
            for measure, value in recovery(table, dosed.expected(before[name])).items():
                bench.record(f"{label}: {name}", measure, value)


def _debris(bench: Bench, sample: Sample) -> None:
    calls = sample.fit.table["call"]
    called = {"Ambiscope": calls.index[calls.isin(["singlet", "doublet"])]}
    if shutil.which(_EMPTY_DROPS):
        timing = bench.time(_EMPTY_DROPS, _SCRIPTS / "call_emptydrops.R", _written(bench, sample))
        called["emptyDrops"] = pd.Index(timing.output.split())
    for name, barcodes in called.items():
        case, ours = f"Debris: {name}", name == "Ambiscope"
        debris = barcodes.str.startswith("SOUP").sum() / len(_DEBRIS)
        bench.record(case, "debris called", debris, at_most=0.02 if ours else None)
        cells = sample.cells.isin(barcodes).mean()
        bench.record(case, "cells called", cells, at_least=0.98 if ours else None)


def _annotation(column: str) -> pd.Series:
    return pd.read_csv(PBMC.parent / "clusters.tsv", sep="\t", index_col="barcode")[column]


def _peers(bench: Bench, sample: Sample, raw: Path) -> Iterator[tuple[str, Timing, pd.DataFrame]]:
    clusters, cells = _annotation("Cluster"), bench.folder() / "cells.tsv"
    clusters[sample.cells].rename("cluster").rename_axis("barcode").to_csv(cells, sep="\t")
    for name, (program, script, _) in _PEERS.items():
        if shutil.which(program):
            out = bench.folder()
            timing = bench.time(program, _SCRIPTS / script, raw, cells, out, bench.threads)
            yield name, timing, pd.read_csv(out / "rho.csv", index_col="barcode")


def _written(bench: Bench, sample: Sample) -> Path:
    features, folder = sample.counts.modalities["rna"].features, bench.folder() / "raw"
    assert features is not None
    table = Labelled.of(CountMatrix.of(features), sample.counts.barcodes, {"rna": features})
    write_mtx_folder(folder, table, bench.threads, lambda _: None)
    return folder
