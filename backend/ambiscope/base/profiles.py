"""A run's profiles.npz: what the soup and each group of cells are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ambiscope.base.arrays import F32
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command

PROFILES = "profiles.npz"
PROFILES_FORMAT = 1


@dataclass(frozen=True)
class Profiles:
    """Shares of a modality's features, in the order of its `FeatureCounts`."""

    soup: F32  # [feature], adding up to 1
    groups: tuple[str, ...]  # the values of the droplet table's `cluster`
    own: F32  # [group, feature]: with the soup taken out; a row adds up to 1, or is all zero
    sources: F32  # [group]: the blend of own profiles that is most like the soup
    # In a run of several captures, each one's soup. The others are then means over them.
    soups: dict[str, F32] = field(default_factory=dict)


def save_profiles(profiles: Mapping[Modality, Profiles], folder: Path) -> None:
    arrays: dict[str, Any] = {
        f"{m}.{name}": np.asarray(getattr(found, name))
        for m, found in profiles.items()
        for name in ("soup", "groups", "own", "sources")
    }
    for m, found in profiles.items():
        if found.soups:
            arrays |= {f"{m}.captures": list(found.soups), f"{m}.soups": list(found.soups.values())}
    np.savez(folder / PROFILES, format=PROFILES_FORMAT, **arrays)


def load_profiles(folder: Path) -> dict[Modality, Profiles]:
    """Empty for a run that had no feature counts."""
    if not (folder / PROFILES).exists():
        return {}
    try:
        with np.load(folder / PROFILES) as stored:
            if stored["format"] > PROFILES_FORMAT:
                raise InputError(
                    "newer_format",
                    folder,
                    "A newer Ambiscope wrote this run.",
                    "Upgrade Ambiscope.",
                )
            return {
                m: Profiles(
                    stored[f"{m}.soup"],
                    tuple(stored[f"{m}.groups"].tolist()),
                    stored[f"{m}.own"],
                    stored[f"{m}.sources"],
                    dict(zip(stored[f"{m}.captures"].tolist(), stored[f"{m}.soups"], strict=True))
                    if f"{m}.soups" in stored
                    else {},
                )
                for m in MODALITIES
                if f"{m}.soup" in stored
            }
    except (OSError, ValueError, KeyError, EOFError, BadZipFile, RuntimeError) as error:
        raise InputError(
            "not_a_run",
            folder,
            f"Its {PROFILES} is damaged.",
            f"Give a folder that {command('ambiscope run')} wrote.",
        ) from error
