"""Finished runs of any size, made without reads or a fit, for timing what comes after."""

from pathlib import Path

import h5py
import numpy as np
from scipy import sparse

from ambiscope.base.chunks import CHUNKED
from ambiscope.base.columns import CALLS
from ambiscope.base.corrected import CORRECTED_H5, FEATURE_TYPES
from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import no_molecules, no_sites, save_counts
from ambiscope.base.profiles import Profiles, save_profiles
from ambiscope.base.run_folder import write_run
from ambiscope.base.settings import Settings
from ambiscope.base.summary import Fitted, ModalityFit, Summary

_TYPES, _POOL, _RHO = 12, 8, 0.15
_DISTINCT = 5  # with fewer, copies of one cell fill the clustering's sample and make clusters


def made_up_study(
    folder: Path, libraries: int, cells: int, genes: int = 30_000, depth: int = 4000, seed: int = 0
) -> None:
    """sheet.tsv, donor_table.tsv and the runs. Each donor is in two libraries.

    Later runs link to the counts of the first few, to spare the disk.
    """
    rng, made, sheet = np.random.default_rng(seed), [], ["name\trun"]
    own = rng.lognormal(0, 2, genes) * rng.lognormal(0, 0.7, (_TYPES, genes))
    own /= own.sum(axis=1, keepdims=True)
    for number in range(libraries):
        (run := folder / f"pool{number + 1}").mkdir(parents=True)
        if number < _DISTINCT:
            made.append(_write_counts(run, rng, own, cells, depth))
        else:
            for name in ("counts", CORRECTED_H5, "profiles.npz"):
                (run / name).symlink_to(Path("..", f"pool{number % _DISTINCT + 1}", name))
        barcodes, molecules = made[number % _DISTINCT]
        donors = [f"donor{number // 2 * _POOL + n + 1}" for n in range(_POOL)]
        _write_tables(run, rng, barcodes, molecules, donors)
        sheet.append(f"{run.name}\t{run.name}")
    (folder / "sheet.tsv").write_text("\n".join(sheet) + "\n")
    people = range((libraries + 1) // 2 * _POOL)
    rows = "".join(f"donor{n + 1}\t{('healthy', 'disease')[n % 2]}\n" for n in people)
    (folder / "donor_table.tsv").write_text(f"donor\tcondition\n{rows}")


def _write_counts(
    run: Path, rng: np.random.Generator, own: np.ndarray, cells: int, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    genes, soup, kind = own.shape[1], own.mean(axis=0), rng.integers(_TYPES, size=cells)

    def draw(profile: np.ndarray, rows: np.ndarray, each: float) -> sparse.csr_matrix:
        gene = np.repeat(np.arange(genes), rng.multinomial(int(each * len(rows)), profile))
        places = rng.choice(rows, len(gene)), gene
        return sparse.csr_matrix((np.ones(len(gene), np.int32), places), (cells, genes))

    kinds = (np.flatnonzero(kind == k) for k in range(_TYPES))
    kept = sum(draw(own[k], rows, depth * (1 - _RHO)) for k, rows in enumerate(kinds))
    raw = kept + draw(soup, np.arange(cells), depth * _RHO)
    barcodes = np.array([b"%016d-1" % number for number in range(cells)])
    names = (*(f"GENE{number}" for number in range(genes - 2)), "XIST", "RPS4Y1")
    features = FeatureCounts(
        names, names, raw.indptr.astype(np.int64), raw.indices, raw.data[:, None]
    )
    molecules = np.ravel(raw.sum(axis=1)).astype(np.int32)
    rna = ModalityCounts(no_molecules(cells), features, molecules, None, "matrix")
    save_counts(Counts(barcodes, no_sites(), {"rna": rna}), run)
    with h5py.File(run / CORRECTED_H5, "w") as file:
        file["matrix/barcodes"], file["matrix/shape"] = barcodes, (genes, cells)
        file["matrix/indptr"] = kept.indptr
        file["matrix/features/feature_type"] = np.full(genes, FEATURE_TYPES["rna"].encode())
        for name, values in (("data", kept.data), ("indices", kept.indices.astype(np.int64))):
            file.create_dataset(f"matrix/{name}", data=values, **CHUNKED)
    groups = tuple(f"cluster {k + 1}" for k in range(_TYPES))
    save_profiles({"rna": Profiles(soup, groups, own, np.full(_TYPES, 1 / _TYPES))}, run)
    return barcodes, molecules


def _write_tables(
    run: Path,
    rng: np.random.Generator,
    barcodes: np.ndarray,
    molecules: np.ndarray,
    donors: list[str],
) -> None:
    cells = len(barcodes)
    call = rng.choice(np.array(["singlet", "doublet"], object), cells, p=[0.95, 0.05])
    rho = rng.beta(3, rng.uniform(12, 24), cells)
    droplets = {
        "barcode": barcodes.astype(str).astype(object),
        "call": call,
        "donor": rng.choice(np.array(donors, object), cells),
        "p_singlet": (call == "singlet") * 1.0,
        "p_doublet": (call == "doublet") * 1.0,
        "rho_rna": rho,
        "rho_rna_lo": rho * 0.8,
        "rho_rna_hi": np.minimum(rho * 1.2, 1),
        "n_rna": molecules,
        "n_rna_informative": molecules // 10,
        "mito_rna": rng.beta(2, 80, cells),
    }
    table = {
        "donor": np.array(donors, object),
        "singlets": np.array(
            [((droplets["donor"] == d) & (call == "singlet")).sum() for d in donors]
        ),
        "status": np.full(len(donors), "genotyped", object),
    }
    summary = Summary(
        versions={},
        inputs={"matrix": [f"{run.name}.h5"]},
        settings=Settings(donors=donors),
        n_barcodes=cells,
        calls={each: int((call == each).sum()) for each in CALLS},
        sites={},
        fitted=Fitted(
            droplet_shares={}, soup_from="cells", modalities={"rna": ModalityFit(reads="all")}
        ),
        checks=[],
        alerts=[],
    )
    write_run(run, droplets, table, summary)
