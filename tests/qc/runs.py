"""Run folders of any size and shape, made without a model."""

from pathlib import Path

import numpy as np

from ambiscope.base.analyses import writing_analysis
from ambiscope.base.columns import CALLS
from ambiscope.base.map_file import MAP, save_map
from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Run, write_run
from ambiscope.base.settings import Settings
from ambiscope.base.summary import BarcodeRanks, Finding, Fitted, ModalityFit, Summary
from tests.qc.features import AWKWARD_NAMES, CLUSTERS, save_features


def make_run(
    folder: Path,
    n=400,
    donors=("A", "B", "C", "D"),
    modalities=("rna", "atac"),
    call_shares=(0.8, 0.08, 0.07, 0.05),
    decimals=2,
    without=(),
    features=True,
    statuses=None,
    seed=0,
    **columns,
) -> Run:
    """Fractions have few `decimals`, so that many tie with a cutoff. `columns` replace its own."""
    rng = np.random.default_rng(seed)
    table = _calls(rng, n, donors, call_shares)
    for m in modalities:
        table |= _measures(rng, m, table, decimals)
    table = {name: v for name, v in (table | columns).items() if not name.endswith(tuple(without))}
    share = np.full(len(donors), 1 / max(len(donors), 1))
    donor_table = {
        "donor": np.array(donors, object),
        "cell_share": share,
        "soup_share": rng.dirichlet(share * 100) if donors else share,
        "status": np.array(statuses or ["genotyped"] * len(donors), object),
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_run(folder, table, donor_table, summary_of(table, modalities))
    if features:
        save_features(folder, rng, table, modalities)
    return Run(folder)


def make_numbered_run(folder: Path, seed: int, **changes) -> Run:
    """With the labels that a fit makes up: two learned donors, and three clusters."""
    clusters = np.array(["cluster 1", "cluster 2", "cluster 3"], object)
    return make_run(
        folder,
        donors=("A", "B", "unknown1", "unknown2"),
        statuses=["genotyped"] * 2 + ["learned"] * 2,
        cluster=np.random.default_rng(seed + 1000).choice(clusters, 400),
        seed=seed,
        **{"features": False} | changes,
    )


def add_map(run: Run) -> None:
    """Droplets that are not empty lie in rows of 20, on whole numbers."""
    y, x = np.divmod(np.arange(len(run.droplets)), 20)
    if (is_cell := (run.droplets["call"] != "empty").to_numpy()).any():
        with writing_analysis(run.folder, MAP) as path:
            save_map(np.where(is_cell, [x, y], np.nan).T.astype(np.float32), path)


def _calls(rng, n, donors, call_shares):
    codes = np.sort(rng.choice(4**16, n, replace=False))
    letters = np.frombuffer(b"ACGT", np.uint8)[(codes[:, None] >> np.arange(30, -1, -2)) & 3]
    call = rng.choice(np.array(CALLS, object), n, p=call_shares)
    table = {"barcode": np.strings.add(letters.view("S16")[:, 0].astype(str), "-1").astype(object)}
    table["call"] = call
    sure = np.where(call == "ambiguous", 0.6, 1 - np.round(rng.beta(0.2, 3, n) / 10, 3))
    for name in ("singlet", "doublet", "empty"):
        likeliest = np.where(call == "ambiguous", "singlet", call) == name
        table[f"p_{name}"] = np.where(likeliest, sure, (1 - sure) / 2)
    clusters = np.array(CLUSTERS, object)
    table["cluster"] = np.where(call == "singlet", rng.choice(clusters, n), None)
    if donors:
        first = rng.integers(len(donors), size=n)
        second = (first + rng.integers(1, max(len(donors), 2), size=n)) % len(donors)
        one, two = np.array(donors, object)[[first, second],]
        table["donor"] = np.where((call == "singlet") | (call == "doublet"), one, None)
        table["donor2"] = np.where(call == "doublet", two, None)
        table |= {"best_guess": one, "p_best_guess": sure, "runner_up": two}
        table["p_runner_up"] = 1 - sure
    return table


def _measures(rng, m, table, decimals):
    call, n = table["call"], len(table["call"])
    depth = rng.lognormal(7.5, 0.7, n) * np.select(
        [call == "empty", call == "doublet"], [0.1, 2], 1
    )
    rho = rng.beta(2, 2 * np.log1p(depth), n)
    rho[(rng.random(n) < 0.03) | (call == "empty")] = np.nan

    def near(scale, shift=0.0):
        return np.round(np.clip(rho + shift + rng.normal(0, scale, n), 0, 1), decimals)

    measures = {
        f"rho_{m}": near(0),
        f"rho_{m}_lo": near(0, -0.05),
        f"rho_{m}_hi": near(0, 0.07),
        f"rho_{m}_ml": near(0.04),
        f"rho_{m}_alleles": near(0.03),
        f"rho_{m}_features": near(0.02),
        f"rho_{m}_from_prior": np.where(np.isnan(rho), np.nan, depth < 500),
        f"n_{m}": np.ceil(depth),
        f"n_{m}_informative": rng.binomial(depth.astype(int), 0.2),
        f"mito_{m}": np.round(rng.beta(2, 60, n), decimals + 1),
    }
    features = TRAITS[m].features
    measures[f"n_{features}"] = np.ceil(depth**0.8)
    measures[f"share_in_{features}"] = np.round(0.5 + depth % 0.5, decimals)
    if "donor" in table:
        wrong = rng.random(n) < 0.03
        measures[f"donor_{m}"] = np.where(wrong, table["runner_up"], table["best_guess"])
    if m == "rna":
        measures["doublet_score"] = np.round(-np.log10(1 - table["p_doublet"] * 0.999), 2)
    if m == "atac":
        measures |= {"rho_atac_intra": near(0.03), "rho_atac_inter": near(0.05, 0.1)}
        measures["tss_enrichment"] = np.round(1 + 30 * (1 - rho) * measures["mito_atac"] ** 0.2, 2)
        measures["nucleosome_signal"] = np.round(0.4 + depth % 1, 2)
    return measures


def summary_of(table, modalities):
    def fit(m):
        if f"n_{m}" not in table or not len(table["call"]):
            return ModalityFit(reads="all")
        depths = np.sort(table[f"n_{m}"])[::-1].astype(int)
        ranks = np.unique(np.geomspace(1, len(depths), 200).astype(int))
        curve = BarcodeRanks(rank=ranks.tolist(), molecules=depths[ranks - 1].tolist())
        return ModalityFit(reads="intra", barcode_ranks=curve)

    alert = Finding(code="x", message="Seen <i>here</i>.", cause="A cause.", remedy="A remedy.")
    return Summary(
        versions={"ambiscope": "0.1.0"},
        inputs={},
        settings=Settings(),
        n_barcodes=len(table["call"]),
        calls={call: int((table["call"] == call).sum()) for call in CALLS},
        sites={},
        fitted=Fitted(
            droplet_shares={},
            soup_from="empty droplets",
            hidden_doublets=12.4,
            modalities={m: fit(m) for m in modalities},
        ),
        checks=[],
        alerts=[alert],
    )


# The shapes that a run can have, as arguments of `make_run`.
SHAPES = {
    "both": {},
    "dense": {"n": 3500, "features": False},
    "rna": {"modalities": ("rna",)},
    "atac": {"modalities": ("atac",)},
    "cellsnp": {
        "modalities": ("rna",),
        "features": False,
        "without": ("n_rna", "mito_rna", "cluster"),
    },
    "matrix": {
        "modalities": ("rna",),
        "donors": (),
        "call_shares": (0.88, 0, 0.07, 0.05),
        "without": ("_ml", "_informative", "_alleles"),
    },
    "no singlets": {"call_shares": (0, 0.4, 0.4, 0.2)},
    "one droplet": {"n": 1, "call_shares": (1, 0, 0, 0)},
    "one doublet": {"n": 1, "call_shares": (0, 1, 0, 0), "modalities": ("rna",)},
    "no droplets": {"n": 0},
    "awkward": {"donors": AWKWARD_NAMES, "statuses": ["genotyped"] * 4 + ["learned"]},
}
