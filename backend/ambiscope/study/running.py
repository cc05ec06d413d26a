"""Running a sheet's libraries in one process, each only once, and then joining them."""

import json
import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.progress import Progress, as_share_of, silent
from ambiscope.base.run_folder import Run
from ambiscope.base.study_folder import LIBRARIES
from ambiscope.base.user_files.donor_table import read_donor_table
from ambiscope.base.user_files.donors import some
from ambiscope.core import pipeline
from ambiscope.study.assembly import assemble
from ambiscope.study.members import Member, as_problem
from ambiscope.study.sheet import Planned, planned

_ROWS = ".rows"  # each finished library's row of the sheet; it also marks the folder as a study's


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
    """A study replaces files in its folder, so it takes none that holds anything else."""
    if out.exists() and (
        not out.is_dir() or (any(out.glob("[!.]*")) and not (out / _ROWS).exists())
    ):
        cause = f"It is not empty, and {command('ambiscope study')} did not make it."
        raise InputError("output_exists", out, cause, "Choose another folder.")
    (out / _ROWS).mkdir(parents=True, exist_ok=True)
    (out / LIBRARIES).mkdir(exist_ok=True)


def _member(library: Planned, out: Path, threads: int, progress: Progress) -> Member:
    cancelled = False

    def report(stage: str, done: float) -> None:
        nonlocal cancelled
        cancelled = True  # if it raises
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
    folder, record = out / LIBRARIES / library.folder, out / _ROWS / f"{library.folder}.json"
    row = json.dumps([library.row.files, library.row.settings], sort_keys=True)
    if library.run:
        source = Run(library.run).folder.resolve()
        if source == folder.resolve():
            return folder
    elif (
        (folder / "summary.json").exists() and record.exists() and record.read_text("utf-8") == row
    ):
        return folder
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        new = Path(scratch, "new", folder.name)
        if library.run:
            new.parent.mkdir()
            new.symlink_to(os.path.relpath(source, folder.parent.resolve()))
        else:
            pipeline.run(library.inputs, library.settings, new, threads, progress)
        record.unlink(missing_ok=True)
        if os.path.lexists(folder):
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
        if not library.run:
            record.write_text(row, "utf-8")
    return folder
