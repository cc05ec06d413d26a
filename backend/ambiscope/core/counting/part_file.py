"""A counted part on disk: its tallies as plain arrays in one zip file, with no pickles."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, ConfigDict

from ambiscope.base import spill
from ambiscope.base.arrays import Array
from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.core.counting.rows import MOLECULE, ROW, VOTE
from ambiscope.core.counting.tally import Finished, SpanTally, new_batch
from ambiscope.core.inputs.alignments.file import Span

PART_FORMAT = 2
_SINGLE_ARRAYS = ("barcodes", "genes", "fates", "contigs", "edges")
# numpy's files do not say that a record is aligned, and to numba that makes it another type.
_RECORDS = {"molecules": MOLECULE, "held_rows": ROW, "held_votes": VOTE}


class Part(BaseModel):
    """A span of one file. `model_dump()` is JSON, and `model_validate` reads it back."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    modality: Modality
    file: int  # among the modality's files
    span: Span
    size: int  # bytes of the file, to weigh the part by


class Contents(BaseModel):
    """What a part's file says about itself."""

    format: int
    part: Part
    digest: str  # of what the part was counted with
    batches: list[dict[str, int]]  # for each tally, how many each of its lists holds


def save_part(path: Path, part: Part, digest: str, tallies: list[SpanTally]) -> None:
    """The file appears whole or not at all."""
    batches = [{name: len(items) for name, items in _lists(tally).items()} for tally in tallies]
    contents = Contents(format=PART_FORMAT, part=part, digest=digest, batches=batches)
    text = contents.model_dump_json().encode()
    arrays: dict[str, Array] = {"contents": np.frombuffer(text, np.uint8)}
    for t, tally in enumerate(tallies):
        arrays[f"{t}.totals"] = tally.finished.totals
        arrays |= {f"{t}.{name}": getattr(tally, name) for name in _SINGLE_ARRAYS}
        for name, items in _lists(tally).items():
            arrays |= {f"{t}.{name}.{b}": batch[:] for b, batch in enumerate(items)}
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        with Path(scratch, "part").open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        Path(scratch, "part").replace(path)


def load_contents(path: Path) -> Contents:
    with _opened(path) as (contents, _):
        return contents


def load_tallies(path: Path, shelf: spill.Shelf) -> list[SpanTally]:
    tallies = []
    with _opened(path) as (contents, arrays):
        for t, lengths in enumerate(contents.batches):
            single = {name: arrays[f"{t}.{name}"] for name in _SINGLE_ARRAYS}
            finished = Finished(arrays[f"{t}.totals"])
            tally = SpanTally(
                contents.part.file, finished=finished, held_rows=[], held_votes=[], **single
            )
            for name, items in _lists(tally).items():
                for b in range(lengths[name]):
                    stored = arrays[f"{t}.{name}.{b}"]
                    batch = new_batch(len(stored), _RECORDS.get(name, stored.dtype))
                    batch[:] = stored
                    items.append(shelf.put(batch))
            tallies.append(tally)
    return tallies


def bad_parts(path: Path | None, cause: str) -> InputError:
    return InputError("bad_parts", path, f"The counted parts {cause}.", "Start the run again.")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Contents, Mapping[str, Array]]]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            contents = Contents.model_validate_json(arrays["contents"].tobytes())
            if contents.format != PART_FORMAT:
                raise bad_parts(path, "come from another version of Ambiscope")
            yield contents, arrays
    except (BadZipFile, EOFError, FileNotFoundError, KeyError, ValueError) as error:
        raise bad_parts(path, "are missing or damaged") from error


def _lists(tally: SpanTally) -> dict[str, list[spill.Items]]:
    return {
        "entries": tally.finished.entries,
        "molecules": tally.finished.molecules,
        "calls": tally.finished.calls,
        "held_rows": tally.held_rows,
        "held_votes": tally.held_votes,
    }
