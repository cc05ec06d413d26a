"""Tables that a user adds to a finished run: labels, coordinates and other tools' calls."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from ambiscope.base import limits
from ambiscope.base.arrays import Bool
from ambiscope.base.columns import CALLS
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import Run
from ambiscope.base.user_files.barcodes import match_barcodes, read_barcode_table
from ambiscope.base.user_files.coordinates import coordinate_columns, coordinates
from ambiscope.base.user_files.donor_table import CONDITION_COLUMNS
from ambiscope.base.user_files.donors import donor_finder, some
from ambiscope.base.user_files.streams import Source
from ambiscope.base.user_files.tables import MISSING, Row, cell, find_column, fit_header, read_rows
from ambiscope.qc.cell_map import CellMap
from ambiscope.qc.droplets import Annotations, Groups, OtherCalls
from ambiscope.qc.other_tools import read_verdicts

TableKind = Literal["cell_types", "conditions", "calls", "coordinates"]
MOST_LABELS = 500


def _shared(labels: list[str | None]) -> list[str | None]:
    """One string for each distinct label, and not one for each droplet."""
    return [label and sys.intern(label) for label in labels]


_Column = Annotated[list[str | None], AfterValidator(_shared)]


class Labels(BaseModel):
    """A table as it is kept: lined up with the run's droplets, or for conditions its donors."""

    kind: TableKind
    file: str
    summary: str
    labels: _Column
    tool: str = ""
    calls: _Column = []
    points: list[tuple[float, float] | None] = Field([], exclude_if=lambda points: not points)


def read_labels(kind: TableKind, source: Source, file: str, run: Run) -> Labels:
    if kind == "coordinates":
        return _coordinates(source, file, run)
    read = {"cell_types": _cell_types, "conditions": _conditions, "calls": _calls}[kind]
    table = read(source, file, run)
    remedy = "Check that the column holds names, not measurements."
    limits.within(len(set(table.labels) - {None}), MOST_LABELS, "different labels", file, remedy)
    return table


def annotations_of(run: Run, tables: Iterable[Labels]) -> Annotations:
    cell_types, conditions, others, own_map = None, {}, [], None
    tables = list(tables)
    tools = Counter(table.tool for table in tables)
    for table in tables:
        labels = np.array(table.labels, object)
        if table.kind == "cell_types":
            cell_types = labels
        elif table.kind == "conditions":
            conditions = {d: c for d, c in zip(run.donors["donor"], labels, strict=True) if c}
        elif table.kind == "coordinates":
            points = np.array([point or (np.nan, np.nan) for point in table.points], np.float32)
            own_map = CellMap(points, table.file) if any(table.points) else None
        else:
            name = table.tool if tools[table.tool] == 1 else f"{table.tool} ({table.file})"
            calls = Groups.of(np.array(table.calls, object), CALLS)
            others.append(OtherCalls(name, calls, Groups.of(labels)))
    return Annotations(cell_types, conditions, tuple(others), own_map)


def _is_singlet(run: Run) -> Bool:
    return (run.droplets["call"] == "singlet").to_numpy()


def types_summary(types: int, labelled: int, singlets: int) -> str:
    return f"{types:,} cell types, for {labelled:,} of {singlets:,} singlets."


def _cell_types(source: Source, file: str, run: Run) -> Labels:
    singlet = _is_singlet(run)
    table = read_barcode_table(source, run.droplets["barcode"].tolist(), singlet, file)
    labels = table.cell_types()
    labelled = sum(label is not None for label in labels[singlet])
    types = len(set(labels) - {None})
    summary = types_summary(types, labelled, singlet.sum())
    return Labels(kind="cell_types", file=file, summary=summary, labels=labels.tolist())


def _coordinates(source: Source, file: str, run: Run) -> Labels:
    singlet = _is_singlet(run)
    table = read_barcode_table(source, run.droplets["barcode"].tolist(), singlet, file)
    columns = coordinate_columns(table)
    found = coordinates(table, columns)
    placed = ~np.isnan(found[:, 0])
    names = " and ".join(cell(table.header, at)[:40] or f"column {at + 1}" for at in columns)
    summary = f"{names}, for {placed[singlet].sum():,} of {singlet.sum():,} singlets."
    points = [(x, y) if on else None for (x, y), on in zip(found.tolist(), placed, strict=True)]
    return Labels(kind="coordinates", file=file, summary=summary, labels=[], points=points)


def _calls(source: Source, file: str, run: Run) -> Labels:
    verdicts = read_verdicts(source, file)
    rows = match_barcodes(verdicts.barcodes, run.droplets["barcode"].tolist(), _is_singlet(run))
    found = rows >= 0
    if not found.any():
        raise InputError(
            "barcodes_unmatched",
            file,
            "None of its barcodes is among this run's tested droplets.",
            "Check that it belongs to this library.",
        )
    calls, donors = np.full((2, len(run.droplets)), None, object)
    calls[rows[found]] = np.array(verdicts.calls, object)[found]
    donors[rows[found]] = np.array(verdicts.donors, object)[found]
    return Labels(
        kind="calls",
        file=file,
        summary=f"From {verdicts.tool}; {found.sum():,} of its {len(rows):,} were tested here.",
        labels=donors.tolist(),
        tool=verdicts.tool,
        calls=calls.tolist(),
    )


def _conditions(source: Source, file: str, run: Run) -> Labels:
    donors: list[str] = run.donors["donor"].tolist()
    donor_of = donor_finder(donors)
    rows = read_rows(source, file)
    found = Counter(at for row in rows for at, text in enumerate(row) if donor_of(text))
    if not found:
        known = some(donors) or "it has none"
        cause = f"It names none of this run's donors ({known})."
        raise InputError("donors_unmatched", file, cause, "Spell the donors as the VCF does.")
    names = found.most_common(1)[0][0]
    data = rows.where(donor_of(cell(row, names)) for row in rows)
    column = _condition_column(rows[: rows.index(data[0])], data, names, file)

    conditions: dict[str | None, str] = {}
    spellings: dict[str, str] = {}
    for row in data:
        donor, value = donor_of(row[names]), cell(row, column)
        if value in MISSING:
            continue
        value = spellings.setdefault(value.casefold(), value)  # Healthy is healthy
        if conditions.setdefault(donor, value) != value:
            cause = f"{donor} is listed as both {conditions[donor]} and {value}."
            raise InputError("donor_repeated", file, cause, "Keep one row for each donor.")
    sizes = Counter(conditions.values())
    summary = ", ".join(f"{size} {name}" for name, size in sorted(sizes.items()))
    summary += f"; {len(conditions)} of {len(donors)} donors have a condition."
    labels = [conditions.get(donor) for donor in donors]
    return Labels(kind="conditions", file=file, summary=summary.lstrip("; "), labels=labels)


def _condition_column(above: Sequence[Row], data: Sequence[Row], names: int, file: str) -> int:
    """Known by its name, or by being the only one beside the donors'."""
    for row in reversed(above):
        column = find_column(fit_header(row, data), *CONDITION_COLUMNS)
        if column is not None and column != names:
            return column
    others = {at for row in data for at, text in enumerate(row) if text and at != names}
    if len(others) != 1:
        raise InputError(
            "no_condition_column",
            file,
            f"It has {len(others)} columns beside the donors, and none is named as conditions.",
            "Head the column of conditions condition.",
        )
    return others.pop()
