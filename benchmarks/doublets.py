"""Doublets from genes, on real cells that are summed in pairs, beside Scrublet and scDblFinder."""

import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import no_molecules, no_sites
from ambiscope.base.settings import Settings
from ambiscope.core.counting.fragments import count_fragments
from ambiscope.core.model.doublets.evidence import two_cells
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.simulation import PRESETS, score, simulate_counts
from benchmarks.harness import ROOT, Bench
from benchmarks.nuclei import write_nuclei

_PBMC = ROOT.parent / "shared" / "data" / "pbmc4k"
_PEERS = "doublets-python"  # a Python with scanpy, scikit-image and pyscdblfinder
_DESIGNS, _DRAWS = {"random pairs": False, "two lineages": True}, 4
_LINEAGES = {"MNP": "myeloid", "B": "B", "T_CD4": "T/NK", "T_CD8": "T/NK", "NK": "T/NK"}
_CELL_DEPTH, _PAIRS = 300, 160


def run(bench: Bench) -> None:
    _pools(bench)
    _nuclei(bench)
    if _PBMC.is_dir():
        _real_cells(bench)
    else:
        bench.note("PBMC 4k is not in ../shared/data.")


def _pools(bench: Bench) -> None:
    sizes = {"nuclei": 200, "genes": 500, "peaks": 500} if bench.tiny else {}
    for name in ("mixed", "rough", "half-ambient", "same-donor-doublets"):
        counts, genotypes, truth = simulate_counts(PRESETS[name].but(**sizes), bench.seed)
        scores = score(fit_model(counts, genotypes, Settings()).droplets, truth.droplets)
        wrong = scores["singlets_called_doublets"]
        bench.record(f"pool {name}", "singlets called", wrong, at_most=0.005)


def _nuclei(bench: Bench) -> None:
    sizes = (200, 1000, 4, 1000) if bench.tiny else (1000, 8000, 4, 4000)
    inputs, truth = write_nuclei(bench.folder(), bench.seed, *sizes)
    fit = fit_model(count_fragments(inputs, bench.threads), None, Settings())
    both = truth.merge(pd.DataFrame(fit.droplets))
    called, two = both["call"] == "doublet", both["kind"] == "doublet"
    bench.record("diploid nuclei", "unlike pairs called", called[two & ~both["alike"]].mean())
    bench.record("diploid nuclei", "like pairs called", called[two & both["alike"]].mean())
    bench.record("diploid nuclei", "singlets called", called[~two].mean(), at_most=0.005)


def _real_cells(bench: Bench) -> None:
    """Every tool gets the same cells, and one thread. Only its own step is timed, once warm."""
    (cells, lineages, empties), folder, results = read_pbmc(_PBMC), bench.folder(), []
    for design, unlike in _DESIGNS.items():
        for draw in range(1 if bench.tiny else _DRAWS):
            matrix, kinds = with_pairs(cells, lineages, bench.seed + draw, unlike)
            sp.save_npz(folder / f"{design}{draw}.npz", matrix, compressed=False)
            fit = fit_model(as_counts(matrix, empties), None, Settings())
            table = pd.DataFrame(fit.droplets).set_index(fit.droplets["barcode"].astype(int))
            table = table.reindex(range(len(kinds)))
            ours = {"score": table["doublet_score"].fillna(0), "called": table["call"] == "doublet"}
            found = pd.DataFrame(ours).assign(tool="Ambiscope", seconds=_seconds(fit))
            results.append((design, folder / f"{design}{draw}.tsv", kinds, found))
    if shutil.which(_PEERS):
        script = ROOT / "benchmarks" / "scripts" / "call_doublets.py"
        bench.time(_PEERS, script, folder, env={"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"})
    else:
        bench.note(f"`{_PEERS}` is not on PATH, so no peer was run.")

    rows = []
    for design, path, kinds, found in results:
        tables = [found, pd.read_csv(path, sep="\t")] if path.exists() else [found]
        for tool, own in pd.concat(tables).groupby("tool"):
            rows.append({"design": design, "tool": tool} | _figures(own, kinds))
    for design, means in pd.DataFrame(rows).groupby("design"):
        _record(bench, str(design), means.drop(columns="design").groupby("tool").mean())


def _seconds(fit: ModelFit) -> float:
    found = fit.estimates
    features = [each.profiles.features for each in found.features.values()]
    with threadpool_limits(1):
        started = time.process_time()
        two_cells(features, found.identities, found.droplets.debris, 1)
        return time.process_time() - started


def _figures(found: pd.DataFrame, kinds: np.ndarray) -> dict[str, float]:
    return {
        "unlike pairs called": found["called"][kinds == "unlike"].mean(),
        "like pairs called": found["called"][kinds == "like"].mean(),
        "singlets called": found["called"][kinds == "untouched"].mean(),
        "area": average_precision_score(kinds != "untouched", found["score"]),
        "CPU seconds": found["seconds"].mean(),
    }


def _record(bench: Bench, design: str, by_tool: pd.DataFrame) -> None:
    peers = by_tool.drop("Ambiscope")
    targets = {"unlike pairs called": {"at_least": 0.9}, "singlets called": {"at_most": 0.04}}
    if len(peers):
        targets["area"] = {"at_least": peers["area"].max()}
        targets["CPU seconds"] = {"at_most": peers["CPU seconds"].min() / 5}
    for (tool, measure), value in by_tool.stack().dropna().items():
        target = targets.get(measure, {}) if tool == "Ambiscope" else {}
        bench.record(f"PBMC 4k, {design}: {tool}", measure, value, **target)


def read_pbmc(folder: Path) -> tuple[sp.csr_array, np.ndarray, sp.csr_array]:
    """The cells, their lineages or "", and the empty droplets."""
    counts = sp.csr_array(scipy.io.mmread(folder / "raw" / "matrix.mtx.gz").T)
    barcodes = pd.read_csv(folder / "raw" / "barcodes.tsv.gz", header=None)[0].str[:16]
    types = pd.read_csv(folder / "clusters.tsv", sep="\t", index_col=0)["Annotation"]
    depth = counts.sum(axis=1)
    cell = depth >= _CELL_DEPTH
    lineages = barcodes[cell].map(types).map(_LINEAGES).fillna("").to_numpy(str)
    return counts[cell], lineages, counts[~cell & (depth > 0)]


def with_pairs(
    cells: sp.csr_array, lineages: np.ndarray, seed: int, unlike: bool = False
) -> tuple[sp.csr_array, np.ndarray]:
    """The cells and sums of two, and whether each is "untouched", "like" or "unlike".

    Random pairs replace their cells, as in an experiment. With `unlike`, all pairs are of two
    lineages, and their cells stay too, as in most published tests.
    """
    order = np.random.default_rng(seed).permutation(len(lineages))
    pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
    one, other = lineages[pairs.T]
    differ = (one != other) & (one != "") & (other != "")
    chosen = np.flatnonzero(differ | (not unlike))[:_PAIRS]
    rest = order if unlike else np.setdiff1d(order, pairs[chosen])
    sums = cells[pairs[chosen, 0]] + cells[pairs[chosen, 1]]
    kinds = np.append(["untouched"] * len(rest), np.where(differ[chosen], "unlike", "like"))
    return sp.vstack([cells[rest], sums], format="csr"), kinds


def as_counts(cells: sp.csr_array, empties: sp.csr_array) -> Counts:
    """A raw matrix of genes, whose barcodes are its rows' numbers."""
    matrix = sp.vstack([cells, empties], format="csr").sorted_indices()
    n, ids = matrix.shape[0], tuple(map(str, range(matrix.shape[1])))
    rows = (
        matrix.indptr.astype("i8"),
        matrix.indices.astype("i4"),
        matrix.data.astype("i4")[:, None],
    )
    total = matrix.sum(axis=1).astype(np.int32)
    rna = ModalityCounts(no_molecules(n), FeatureCounts(ids, ids, *rows), total, None, "matrix")
    return Counts(np.array([b"%07d" % row for row in range(n)]), no_sites(), {"rna": rna})
