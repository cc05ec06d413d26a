"""Where things are in the data folder. No path here holds a user's text."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ambiscope.base.errors import InputError

DATA_FORMAT = 1
BALLAST_BYTES = 4 * 1024**2


@dataclass(frozen=True)
class Folders:
    root: Path

    def create(self) -> None:
        """Make the folder, or check that it is one of ours in a format that we know."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = self.root / f"ambiscope-format-{DATA_FORMAT}"
        found = {entry.name for entry in self.root.iterdir()}
        areas = {"files", "runs", "jobs", "scratch"}
        foreign = found & {*areas, "broker"} or any(n.startswith("ambiscope-format") for n in found)
        # Housekeeping deletes what it does not know in these areas, so they must be ours.
        if foreign and not marker.exists():
            raise InputError(
                "not_a_data_folder",
                self.root,
                "This folder belongs to something else, or to a newer Ambiscope.",
                "Give an empty folder as the data folder, or upgrade Ambiscope.",
            )
        marker.touch(0o600)
        for area in areas:
            (self.root / area).mkdir(mode=0o700, exist_ok=True)

    @property
    def broker(self) -> Path:
        return self.root / "broker"

    @property
    def ballast(self) -> Path:
        """Room that is held for the database, to record a failure or a deletion on a full disk."""
        return self.root / "ballast"

    def are_full(self) -> bool:
        """Whether the disk has too little room for the database to be sure of a commit."""
        return shutil.disk_usage(self.root).free < BALLAST_BYTES

    def upload(self, file_id: str) -> Path:
        return self.root / "files" / file_id

    def run(self, run_id: str) -> Path:
        return self.root / "runs" / run_id

    def result(self, run_id: str) -> Path:
        """What `ambiscope run` writes."""
        return self.run(run_id) / "result"

    def kept(self, run_id: str) -> Path:
        """Inputs that are the run's own, as ROLE/NAME: the demo's VCF, a new fit's counts."""
        return self.run(run_id) / "kept"

    def parts(self, run_id: str) -> Path:
        """The plan and the finished parts of a count, until they are merged."""
        return self.run(run_id) / "parts"

    def exports(self, run_id: str) -> Path:
        """Downloads that were built, each under the id of its job. Any of them may be deleted."""
        return self.run(run_id) / "exports"

    def all_exports(self) -> list[Path]:
        return list(self.root.glob("runs/*/exports/*"))

    def job(self, job_id: str) -> Path:
        """Files that the server hands to a job."""
        return self.root / "jobs" / job_id

    def hide_result_in(self, error: Exception) -> None:
        """An error on a stored run's folder must not tell users where that is."""
        if isinstance(error, InputError) and isinstance(folder := error.file, Path):
            error.file = "This run" if folder == self.result(folder.parent.name) else folder

    def scratch(self, claim: str) -> Path:
        return self.root / "scratch" / claim


def remove(path: Path) -> None:
    """Delete a file or a folder if it is there. Links are removed, never followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in _files_in(folder))


def flush(folder: Path) -> None:
    """Put a folder's files on the disk, so that the database never speaks of what was lost."""
    for path in _files_in(folder):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def move_into_place(source: Path, target: Path) -> None:
    """A `target` that exists was left by an attempt that died before its commit."""
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(target)
    source.rename(target)


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder of files that never change, by hard links where the file system has them."""

    def link(old: str, new: str) -> None:
        try:
            os.link(old, new)
        except OSError:
            shutil.copyfile(old, new)

    shutil.copytree(source, target, copy_function=link)
