"""A run's UMAP on disk: two coordinates for each row of droplets.tsv, or two NaNs."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ambiscope.base.analyses import ANALYSES, analysis_path
from ambiscope.base.arrays import F32
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command

MAP = "map.npz"
EARLIER_MAPS = f"*.{MAP}"  # of earlier fits of the same droplets, for the lassos drawn on them
MAP_FORMAT = 1


def save_map(points: F32, path: Path) -> None:
    np.savez(path, format=MAP_FORMAT, points=points)


def load_map(folder: Path, n_droplets: int, name: str = MAP) -> F32 | None:
    """None until the map has been made."""
    if not (path := analysis_path(folder, name)).exists():
        return None
    damaged = InputError(
        "not_a_run",
        folder,
        f"Its {ANALYSES}/{name} is damaged, or is another run's.",
        f"Delete that file, and run {command('ambiscope map')} again.",
    )
    try:
        with np.load(path) as stored:
            if stored["format"] > MAP_FORMAT:
                cause = "A newer Ambiscope wrote this run's map."
                raise InputError("newer_format", folder, cause, "Upgrade Ambiscope.")
            points: F32 = stored["points"].astype(np.float32)
    except (OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
        raise damaged from error
    if points.shape != (n_droplets, 2) or np.isinf(points).any() or np.isnan(points).all():
        raise damaged
    return points


def load_earlier_maps(folder: Path, n_droplets: int) -> list[F32]:
    paths = sorted((folder / ANALYSES).glob(EARLIER_MAPS))
    found = (load_map(folder, n_droplets, path.name) for path in paths)
    return [points for points in found if points is not None]
