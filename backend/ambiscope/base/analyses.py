"""Results that are added to a finished run, such as its map. Each is a file in `analyses/`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ANALYSES = "analyses"


def analysis_path(folder: Path, name: str) -> Path:
    return folder / ANALYSES / name


@contextmanager
def writing_analysis(folder: Path, name: str) -> Iterator[Path]:
    """A path to write to, which becomes the run's analysis if the block succeeds."""
    (folder / ANALYSES).mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder) as scratch:
        yield Path(scratch, name)
        Path(scratch, name).replace(analysis_path(folder, name))


def analysis_versions(folder: Path) -> dict[str, float]:
    """When each was written, by name."""
    return {path.name: path.stat().st_mtime for path in sorted(folder.glob(f"{ANALYSES}/*"))}
