"""Pools with known truth, after ambisim (Alvarez et al., the ambimux preprint)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ambiscope.core.simulation.presets import PRESETS
from ambiscope.core.simulation.scenario import Scenario
from ambiscope.core.simulation.study_scenario import STUDY_PRESETS, StudyScenario

if TYPE_CHECKING:
    from ambiscope.core.simulation.counts import simulate_counts
    from ambiscope.core.simulation.files import read_truth, simulate, simulated_inputs
    from ambiscope.core.simulation.scoring import score
    from ambiscope.core.simulation.truth import Truth

__all__ = [
    "PRESETS",
    "STUDY_PRESETS",
    "Scenario",
    "StudyScenario",
    "Truth",
    "read_truth",
    "score",
    "simulate",
    "simulate_counts",
    "simulated_inputs",
]

# `ambiscope --help` reads Scenario, and must not wait for numba.
_LAZY = {
    "simulate_counts": "counts",
    "score": "scoring",
    "Truth": "truth",
    "simulate": "files",
    "simulated_inputs": "files",
    "read_truth": "files",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
