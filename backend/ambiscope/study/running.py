"""Running a sheet's libraries in one process, each only once, and then joining them."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.progress import Progress, as_share_of, silent
from ambiscope.base.run_folder import Run
from ambiscope.base.study_folder import LIBRARIES
from ambiscope.base.user_files.donor_table import read_donor_table
from ambiscope.base.user_files.donors import some
from ambiscope.core import pipeline
from ambiscope.qc.exports.writing import scratch_beside
from ambiscope.study.assembly import assemble
from ambiscope.study.members import Member, as_problem
from ambiscope.study.origin import Origin
from ambiscope.study.sheet import Planned, planned

_MARK = ".study"  # in a folder that a study has taken
_ROW = ".row.json"  # in a run that a study made: its `Origin`


def run_study(
    sheet: Path,
    out: Path,
    donor_table: Path | None = None,
    threads: int = 1,
    progress: Progress = silent,
) -> None:
    libraries = planned(sheet)
    table = read_donor_table(donor_table) if donor_table else None
    _claim(out)
    members = [
        _member(
            library, out, threads, as_share_of(progress, "Running libraries", n, len(libraries))
        )
        for n, library in enumerate(libraries)
    ]
    assemble(members, out, table, threads, progress)


def run_only(
    sheet: Path, out: Path, names: Sequence[str], threads: int, progress: Progress
) -> list[Run]:
    """Some of the libraries, as one job of a cluster. Here a failure is an error."""
    libraries = planned(sheet)
    by_name = {each.folder: each for each in libraries} | {each.name: each for each in libraries}
    if unknown := [name for name in names if name not in by_name]:
        remedy = f"Choose among {some([each.name for each in libraries])}."
        raise InputError("unknown_name", sheet, f"It has no library {some(unknown)}.", remedy)
    _claim(out)
    return [Run(_finish(by_name[name], out, threads, progress)) for name in names]


def _claim(out: Path) -> None:
    """A study replaces files in its folder, so it takes none that holds anything but runs."""
    others = {path.name for path in out.glob("[!.]*")} - {LIBRARIES}
    if out.is_file() or (others and not (out / _MARK).exists()):
        raise _not_ours(out, "Choose another folder.")
    (out / LIBRARIES).mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()


def _not_ours(folder: Path, remedy: str) -> InputError:
    cause = f"It is not empty, and {command('ambiscope study')} did not fill it."
    return InputError("output_exists", folder, cause, remedy)


def _member(library: Planned, out: Path, threads: int, progress: Progress) -> Member:
    cancelled = False

    def report(stage: str, done: float) -> None:
        """An error from `progress` cancels the study, and is not this library's failure."""
        nonlocal cancelled
        cancelled = True
        progress(stage, done)
        cancelled = False

    try:
        run = _finish(library, out, threads, report)
    except Exception as error:
        if cancelled:
            raise
        if not isinstance(error, InputError | OSError | MemoryError):
            logging.getLogger(__name__).exception("%s failed", library.name)
        return Member(library.name, None, problem=as_problem(error))
    expected = library.row.settings.get("donors", ())
    return Member(library.name, run, library.inputs_left, expected, library.row.covariates)


def _finish(library: Planned, out: Path, threads: int, progress: Progress) -> Path:
    """The library's run in the study's folder. An earlier one goes only once this one is whole."""
    folder = out / LIBRARIES / library.folder
    is_filled = not folder.is_symlink() and any(folder.glob("*"))
    if library.run:
        source = Run(library.run).folder.resolve()
        if source != folder.resolve():
            if is_filled:
                cause = "It holds files, and the sheet names a run elsewhere."
                raise InputError("output_exists", folder, cause, "Delete it, or clear that cell.")
            with _replacing_folder(folder) as new:
                new.symlink_to(os.path.relpath(source, folder.parent.resolve()))
        return folder
    origin, is_finished = Origin.of(library), (folder / "summary.json").exists()
    if is_filled and not (folder / _ROW).exists():
        if is_finished:
            return folder  # someone ran it there themselves
        raise _not_ours(folder, "Move it away, or rename the library.")
    if is_filled and is_finished and origin.is_as(Origin.read(folder / _ROW)):
        return folder
    with _replacing_folder(folder) as new:
        pipeline.run(library.inputs, library.settings, new, threads, progress)
        (new / _ROW).write_text(origin.model_dump_json(), "utf-8")
    return folder


@contextmanager
def _replacing_folder(folder: Path) -> Iterator[Path]:
    with scratch_beside(folder) as scratch:
        (scratch / "new").mkdir()
        yield (new := scratch / "new" / folder.name)
        if os.path.lexists(folder):
            folder.rename(scratch / "old")
        new.rename(folder)
