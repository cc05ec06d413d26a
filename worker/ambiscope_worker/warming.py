"""Loading or compiling the kernels while a worker is idle, so that its first job need not."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable

from ambiscope.base.settings import Settings
from ambiscope.store import queue
from ambiscope.store.database import Store
from ambiscope.store.folders import remove
from ambiscope.store.tables import new_id

log = logging.getLogger(__name__)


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


def warm_up(store: Store) -> None:
    from ambiscope.core import pipeline
    from ambiscope.core.simulation import PRESETS, simulate

    def give_way(stage: str = "", done: float = 0) -> None:
        if queue.has_work(store, "long"):
            raise _Needed

    folder = store.folders.scratch(new_id())
    try:
        give_way()
        tiny = PRESETS["demo"].but(nuclei=60, empties=500, genes=200, peaks=200)
        inputs = simulate(tiny, 0, folder / "pool", 1, give_way)
        pipeline.run(inputs, Settings(), folder / "run", 1, give_way)
        log.info("The kernels are ready.")
        _compile_umap(give_way)
    except _Needed:
        pass
    except Exception as error:  # a job that meets the same fault will report it
        log.warning("Warming up stopped early (%s).", type(error).__name__)
    finally:
        remove(folder)
