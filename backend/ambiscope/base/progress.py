"""How long work reports where it is."""

from collections.abc import Callable

# Called with a stage's name and the share of it that is done, at least every second or so, and
# from the thread that started the work. It stops the work by raising.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """Report to nobody."""


def as_share_of(progress: Progress, stage: str, step: int, steps: int) -> Progress:
    """For one of several steps that make a stage, whatever stages the step has itself."""
    progress(stage, step / steps)
    return lambda _stage, _done: progress(stage, step / steps)
