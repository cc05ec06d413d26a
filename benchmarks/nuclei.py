"""ATAC fragments of nuclei that have two copies of each peak, which the simulator's do not."""

from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.settings import Inputs

_SPACING, _WIDTH, _REPEAT_SHARE, _REPEAT_COPIES = 5000, 600, 0.005, 20


def write_nuclei(
    folder: Path,
    seed: int,
    nuclei: int = 1000,
    peaks: int = 20_000,
    types: int = 4,
    depth: int = 8000,
    rho: float = 0.05,
    copies: int = 2,
) -> tuple[Inputs, pd.DataFrame]:
    """A tenth of the droplets are doublets, and another tenth are singlets in much soup.

    Each copy of a peak is cut at random places, and the pieces are its fragments, so they never
    overlap. Each fragment of the soup is of a copy of its own.
    """
    rng = np.random.default_rng(seed)
    openness = rng.lognormal(0, 0.9, peaks) * rng.lognormal(0, 0.6, (types, peaks))
    openness = np.minimum(openness / openness.mean(), 6) / peaks
    n_copies = np.where(rng.random(peaks) < _REPEAT_SHARE, _REPEAT_COPIES, copies)
    soup = openness.mean(axis=0) * n_copies
    kind = rng.choice(["singlet", "doublet", "soupy"], nuclei, p=[0.8, 0.1, 0.1])
    kind = np.append(kind, ["empty"] * 3 * nuclei)
    cell_types = rng.integers(types, size=(len(kind), 2))
    share = np.where(
        kind == "soupy", rng.uniform(0.3, 0.6, len(kind)), rng.beta(8, 8 / rho - 8, len(kind))
    )
    lines = []
    for droplet, held in enumerate(np.select([kind == "empty", kind == "doublet"], [0, 2], 1)):
        own = [
            _cut(rng, np.repeat(np.arange(peaks), n_copies), openness[k] * size / copies)
            for k, size in zip(
                cell_types[droplet], depth * rng.lognormal(0, 0.4, held), strict=False
            )
        ]
        n = rng.poisson(sum(map(len, own)) * share[droplet] / (1 - share[droplet]) if held else 30)
        ambient = _pieces(rng, rng.choice(peaks, n, p=soup / soup.sum()))
        ends = np.vstack([*own, ambient[np.arange(n), rng.integers(3, size=n)]])
        lines.append(np.column_stack([ends, np.full(len(ends), droplet)]))
    table = pd.DataFrame(np.vstack(lines), columns=["start", "end", "droplet"]).sort_values("start")
    barcodes = np.array([f"N{number:06d}-1" for number in range(len(kind))], object)
    table = table.assign(contig="chr1", barcode=barcodes[table["droplet"]])
    files = folder / "fragments.tsv", folder / "peaks.bed"
    table[["contig", "start", "end", "barcode"]].to_csv(
        files[0], sep="\t", header=False, index=False
    )
    starts = _SPACING * np.arange(1, peaks + 1)
    files[1].write_text("".join(f"chr1\t{at}\t{at + _WIDTH}\n" for at in starts))
    truth = {"barcode": barcodes, "kind": kind, "alike": cell_types[:, 0] == cell_types[:, 1]}
    return Inputs(fragments=files[0], peaks=files[1]), pd.DataFrame(truth)


def _pieces(rng: np.random.Generator, peak: np.ndarray) -> np.ndarray:
    """[copy, one of three pieces, start | end]"""
    cuts = np.sort(rng.integers(_WIDTH, size=(len(peak), 4))) + _SPACING * (peak[:, None] + 1)
    return np.stack([cuts[:, :-1], cuts[:, 1:]], axis=2) + np.arange(3)[:, None] * 10 + [0, 10]


def _cut(rng: np.random.Generator, peak: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The fragments of these copies, of which each peak has `expected` for a copy."""
    seen = rng.random((len(peak), 3)) < expected[peak, None] / 3
    some = seen.any(axis=1)
    return _pieces(rng, peak[some])[seen[some]]
