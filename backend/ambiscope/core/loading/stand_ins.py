"""Files of which only the start and the end exist yet, with zeros between."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ambiscope.base import limits
from ambiscope.base.modalities import SURFACE_ROLES
from ambiscope.base.settings import Inputs
from ambiscope.base.user_files.roles import HDF5_MAGIC, inflate_head
from ambiscope.base.user_files.vcf_header import BCF_MAGIC
from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.checks.matrix import IF_AT_HAND, SOUP_FROM_CELLS
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.vcf.text import is_whole_bgzf

_LONGEST_HEAD = 5 * limits.MB
_MOST_TEXT = 32 * limits.MB
_GAP = bytes(512)
_TEXT_ROLES = ("fragments", "gtf", "peaks", "exclude", "barcodes", "cell_types")
_FOLDER_ROLES = ("matrix", "cellsnp", "atac_cellsnp")
_FILTERED = re.compile(r"(?<![a-z])filtered", re.IGNORECASE)


def head_bytes(path: Path) -> int:
    """How much of the file's start can be relied on."""
    with path.open("rb") as file:
        gap = file.read(_LONGEST_HEAD).find(_GAP)
    return _LONGEST_HEAD if gap < 0 else gap


def _whole_bcf_records(data: bytes) -> bytes:
    def number(at: int) -> int:
        return int.from_bytes(data[at : at + 4], "little")

    end = 9 + number(5)
    while (following := end + 8 + number(end) + number(end + 4)) <= len(data):
        end = following
    return data[:end]


def readable_start(path: Path, scratch: Path) -> Path:
    """A file of the same name with the first records."""
    with path.open("rb") as file:
        head = file.read(head_bytes(path))
    data = inflate_head(head, _MOST_TEXT)
    folder = scratch / str(len(list(scratch.iterdir())))
    folder.mkdir()
    whole = (
        _whole_bcf_records(data) if data.startswith(BCF_MAGIC) else data[: data.rfind(b"\n") + 1]
    )
    (folder / path.name).write_bytes(whole)
    return folder / path.name


def readable_parts(
    inputs: Inputs, partial: Collection[Path], scratch: Path, report: Report
) -> Inputs:
    """The inputs with text files cut down to their first lines, and without partial counts."""
    for path in filter(None, (*inputs.vcf, inputs.fragments)):
        is_whole_bgzf(path)
    changed: dict[str, Any] = {
        "vcf": [readable_start(path, scratch) if path in partial else path for path in inputs.vcf]
    }
    for role, (path, *_) in paths_by_role(inputs).items():
        if path not in partial:
            continue
        if role in _TEXT_ROLES:
            changed[role] = readable_start(path, scratch)
            if role != "gtf":  # the GTF is reported when the reads are sampled
                report.later(path, "Only its start was seen, which does not show that it fits.")
        elif role in SURFACE_ROLES or (role in _FOLDER_ROLES and _may_hold_counts(path)):
            changed[role] = None
            report.later(path, "Its counts cannot be read before the whole of it is uploaded.")
            if role == "matrix" and _FILTERED.search(path.name):
                report.warn(
                    "matrix_named_filtered",
                    path,
                    "Its name says that it is a filtered matrix.",
                    f"Such a matrix has no empty droplets. {SOUP_FROM_CELLS}",
                    IF_AT_HAND,
                )
    return inputs.model_copy(update=changed)


def _may_hold_counts(path: Path) -> bool:
    if path.is_dir():
        return True
    with path.open("rb") as file:
        return file.read(len(HDF5_MAGIC)) == HDF5_MAGIC
