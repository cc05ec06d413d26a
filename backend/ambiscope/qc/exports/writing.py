"""Writing an export whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """The system's temporary folder may be small, or in memory."""
    path.parent.stat()  # so that an error names the folder, and not the scratch in it
    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        yield Path(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` if the block succeeds."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        yield path
        return
    with scratch_beside(path := path.resolve()) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)
