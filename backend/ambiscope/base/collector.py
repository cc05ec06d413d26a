"""Python's garbage collector, in the processes that are Ambiscope's own."""

import atexit
import gc


def collect_seldom() -> None:
    """The libraries' objects never die, and walking them takes a third of a start and of an end."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
