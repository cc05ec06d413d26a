"""Loading or compiling the kernels while a worker is idle, so that its first job need not."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable

from ambiscope.base.settings import Settings
from ambiscope.core.simulation import PRESETS
from ambiscope.store import queue
from ambiscope.store.database import Store
from ambiscope.store.folders import remove
from ambiscope.store.tables import Lane, new_id

log = logging.getLogger(__name__)
_TINY = PRESETS["demo"].but(nuclei=60, empties=500, genes=200, peaks=200)


class _Needed(Exception):
    """A job is waiting, and goes first."""


def _compile_umap(give_way: Callable[[], None]) -> None:
    """Its first import takes over a minute. Only in a process of its own can that be stopped."""
    with subprocess.Popen([sys.executable, "-c", "import umap"]) as importing:
        try:
            while importing.poll() is None:
                give_way()
                time.sleep(0.2)
        finally:
            importing.kill()


def _whole_run(store: Store, give_way: Callable[..., None]) -> None:
    from ambiscope.core import pipeline
    from ambiscope.core.simulation import simulate

    folder = store.folders.scratch(new_id())
    try:
        inputs = simulate(_TINY, 0, folder / "pool", 1, give_way)
        pipeline.run(inputs, Settings(), folder / "run", 1, give_way)
    finally:
        remove(folder)
    log.info("The kernels are ready.")
    _compile_umap(give_way)


def _model(store: Store, give_way: Callable[..., None]) -> None:
    """A process compiles on one core. So this does a run's second half beside its first."""
    from ambiscope.core.correction.outputs import corrected_counts
    from ambiscope.core.model.fit import fit_model
    from ambiscope.core.simulation import simulate_counts

    counts, genotypes, _ = simulate_counts(_TINY, 0)
    fit = fit_model(counts, genotypes, Settings(), progress=give_way)
    give_way()
    corrected_counts(counts, fit)


def warm_up(store: Store, lane: Lane) -> None:
    """Each lane finds the others' kernels in numba's cache."""

    def give_way(stage: str = "", done: float = 0) -> None:
        if queue.has_work(store, lane):
            raise _Needed

    try:
        if work := {"long": _whole_run, "analysis": _model}.get(lane):
            give_way()
            work(store, give_way)
    except _Needed:
        pass
    except Exception as error:  # a job that meets the same fault will report it
        log.warning("Warming up stopped early (%s).", type(error).__name__)
