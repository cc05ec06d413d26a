"""Opening a user's file, compressed or not."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from isal import igzip, igzip_lib

from ambiscope.base.errors import InputError

# A file, or its contents.
Source = Path | bytes
GZIP_MAGIC = b"\x1f\x8b"
_GzipFile = cast(Callable[..., BinaryIO], igzip.IGzipFile)  # thrice as fast as Python's own


def name_of(source: Source, name: Path | str | None = None) -> Path | str | None:
    return name or (source if isinstance(source, Path) else None)


def require_file(path: Path) -> None:
    """Refuse anything but a regular file: inputs are read more than once."""
    if not path.exists():
        raise InputError("file_missing", path, "There is no such file.", "Check the path.")
    if not path.is_file():
        raise InputError(
            "not_a_file", path, "It is a folder or a pipe, not a file.", "Give the file itself."
        )


def damaged(file: Path | str | None, detail: str) -> InputError:
    return InputError(
        "file_damaged",
        file,
        f"The file is cut short or damaged: {detail}.",
        "Copy it again from its source, and compare checksums.",
    )


@contextmanager
def open_bytes(source: Source, name: Path | str | None = None) -> Iterator[BinaryIO]:
    """The contents, decompressed if they are gzip or bgzip whatever the file is called."""
    if isinstance(source, Path):
        require_file(source)
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as raw:
        compressed = raw.read(2) == GZIP_MAGIC
        raw.seek(0)
        try:
            yield _GzipFile(fileobj=raw) if compressed else raw
        except (EOFError, igzip_lib.IsalError, igzip.BadGzipFile) as error:  # type: ignore[misc]
            raise damaged(name_of(source, name), "it cannot be decompressed") from error
