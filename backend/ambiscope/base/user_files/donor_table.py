"""A table with a row for each donor: their sex, their condition and any other covariates."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.donors import donor_finder
from ambiscope.base.user_files.streams import Source, name_of
from ambiscope.base.user_files.tables import MISSING, Row, find_column, plain, read_table

SEX, CONDITION = "sex", "condition"
CONDITION_COLUMNS = ("condition", "conditions", "group", "status", "treatment", "disease")
_DONOR_COLUMNS = [
    f"{noun}{end}"
    for noun in ("donor", "individual", "subject", "patient", "participant", "iid", "sample", "")
    for end in ("", "id", "name", "s")
    if noun or end in ("id", "name")
]
_SEXES = {
    **dict.fromkeys(("f", "female", "woman", "w", "xx"), "female"),
    **dict.fromkeys(("m", "male", "man", "xy"), "male"),
    **dict.fromkeys(("", "u", "unknown", "other"), ""),
}
_PLINK_SEXES = {"1": "male", "2": "female", "0": ""}
_Path = Path | str | None


class DonorTable(BaseModel):
    columns: list[str] = []  # `sex` and `condition` under these names, however they were headed
    rows: dict[str, dict[str, str]] = {}  # by donor and column, without the empty cells

    def of(self, donors: Sequence[str]) -> dict[str, dict[str, str]]:
        """The rows of these donors, under their names as given here."""
        find = donor_finder(donors)
        loosely = {donor: row for name, row in self.rows.items() if (donor := find(name))}
        return loosely | {donor: self.rows[donor] for donor in donors if donor in self.rows}


def _bad_table(file: _Path, cause: str, remedy: str) -> InputError:
    return InputError("bad_donor_table", file, cause, remedy)


def covariate_names(titles: Row) -> list[str]:
    """As R, formulas and HDF5 accept them. Sex and condition go by one name each."""
    names = [re.sub(r"\W+", "_", title).strip("_") for title in titles]
    for name, aliases in ((SEX, (SEX, "gender")), (CONDITION, CONDITION_COLUMNS)):
        if (column := find_column(titles, *aliases)) is not None:
            names[column] = name
    return names


def one_spelling(values: Mapping[str, str]) -> dict[str, str]:
    """Healthy is healthy."""
    first: dict[str, str] = {}
    return {key: first.setdefault(value.casefold(), value) for key, value in values.items()}


def read_donor_table(source: Source, name: _Path = None) -> DonorTable:
    file = name_of(source, name)
    header, rows = read_table(source, *_DONOR_COLUMNS, SEX, *CONDITION_COLUMNS, name=file)
    limits.within(len(rows), limits.TABLE_DONORS, "donors", file, "Keep this study's donors.")
    limits.within(len(header), limits.COVARIATES, "columns", file, "Keep the columns needed.")
    key = find_column(header, *_DONOR_COLUMNS)
    if key is None and header[0]:  # else they are R's or pandas's row names
        raise _bad_table(file, "No column is headed donor.", "Head the donors' column donor.")
    key = key or 0
    names = covariate_names(header)
    names[key] = ""
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise _bad_table(file, f"Several columns are headed {twice}.", "Give each its own name.")
    by_donor: dict[str, Row] = {}
    for number, row in enumerate(rows, 1):
        if not row[key]:
            raise _bad_table(file, f"Row {number} names no donor.", "Name one, or drop the row.")
        if any(row[len(header) :]):
            cause = f"The row of {row[key]} has more cells than the header."
            raise _bad_table(file, cause, "Put text that holds a comma in quotation marks.")
        cells = [
            text * (text not in MISSING) for name, text in zip(names, row, strict=False) if name
        ]
        if by_donor.setdefault(row[key], cells) != cells:
            cause = f"{row[key]} has two rows, and they differ."
            remedy = "Keep one. What differs between libraries goes into the sample sheet."
            raise InputError("donor_repeated", file, cause, remedy)
    if not by_donor:
        raise _bad_table(file, "It has a header but no donors.", "Add a row for each.")
    columns = {
        name: _cleaned(name, {donor: row[at] for donor, row in by_donor.items() if row[at]}, file)
        for at, name in enumerate(filter(None, names))
    }
    return DonorTable(
        columns=[name for name, values in columns.items() if any(values.values())],
        rows={
            donor: {name: values[donor] for name, values in columns.items() if values.get(donor)}
            for donor in by_donor
        },
    )


def _cleaned(name: str, values: dict[str, str], file: _Path) -> dict[str, str]:
    if name == SEX:
        return _sexes(values, file)
    if name == CONDITION:
        return one_spelling(values)
    with_comma = [text for text in values.values() if "," in text]
    if not with_comma or not all(re.fullmatch(r"-?[\d.,]+", text) for text in values.values()):
        return values
    if any("." in text for text in values.values()) or all(
        re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", text) for text in with_comma
    ):
        cause = f"Its {name} has {with_comma[0]}, whose comma may set off thousands or decimals."
        raise _bad_table(file, cause, "Write numbers with a decimal point and no other mark.")
    return {donor: text.replace(",", ".") for donor, text in values.items()}


def _sexes(values: dict[str, str], file: _Path) -> dict[str, str]:
    # Without a 2, a 1 may stand for either sex.
    known = _SEXES | (_PLINK_SEXES if "2" in values.values() else {})
    for donor, text in values.items():
        if plain(text) not in known:
            cause = f"The sex of {donor} is {text[:60]!r}."
            raise _bad_table(file, cause, "Write female or male, or leave the cell empty.")
    return {donor: known[plain(text)] for donor, text in values.items()}
