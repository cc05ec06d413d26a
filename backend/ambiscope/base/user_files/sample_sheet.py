"""A table with a row for each library: its name, its files and its settings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import ALLELE_ROLES, COUNTED_ROLES
from ambiscope.base.settings import Inputs, Settings, validated
from ambiscope.base.user_files.folders import TAKE_SEVERAL
from ambiscope.base.user_files.streams import Source, name_of
from ambiscope.base.user_files.tables import MISSING, Row, plain, read_table

FOLDER = "from"  # beside the roles of `Inputs`: a pipeline's output folder
_NAME, _RUN = "name", "run"
_ALIASES = {
    _NAME: ("library", "sample", "library_id", "sample_id", "sample_name", "library_name"),
    FOLDER: ("folder", "outs"),
    "rna_bam": ("bam", "gex_bam", "rna"),
    "atac_bam": ("atac",),
    "fragments": ("atac_fragments",),
    "vcf": ("genotypes",),
    "hashtags": ("hto",),
    "antibodies": ("adt",),
}
# Not pathology, pathway, neuropathy or profile.
_INPUT_WORDS = re.compile(
    r"bam|cram|vcf|bcf|gtf|peak|fragment|matrix|barcode|path(?![owy])|(?<!pro)file"
)
_FIELDS = [
    _NAME,
    _RUN,
    FOLDER,
    *(r for r in Inputs.model_fields if r != "counts"),
    *Settings.model_fields,
]
_FIELD_OF_TITLE = {plain(t): name for name in _FIELDS for t in (name, *_ALIASES.get(name, ()))}


@dataclass
class Library:
    name: str
    files: dict[str, list[str]] = field(default_factory=dict)  # as written, by role or FOLDER
    settings: dict[str, Any] = field(default_factory=dict)  # only those that the sheet gives
    covariates: dict[str, str] = field(default_factory=dict)  # the other columns that it fills
    run: str | None = None  # the folder of its finished run

    @property
    def unused(self) -> list[str]:
        """The columns that a run does not use."""
        return list(self.covariates)

    def run_settings(self, roles: Iterable[str | None]) -> Settings:
        """For a run on files in these roles. With no alleles, a lone donor only names the cells."""
        settings = Settings(**self.settings)
        if len(settings.donors) == 1 and set(ALLELE_ROLES).isdisjoint(roles):
            return settings.model_copy(update={"donors": []})
        return settings


def _bad_sheet(file: Path | str | None, cause: str, remedy: str) -> InputError:
    return InputError("bad_sample_sheet", file, cause, remedy)


def _may_be_meant(title: str) -> bool:
    """Sheets have columns of their own, but a misspelt one would silently change every run."""
    if title == "capture":  # a usual column of one's own, though it is so like captures
        return False
    return bool(_INPUT_WORDS.search(title) or get_close_matches(title, _FIELD_OF_TITLE, 1, 0.8))


def _fields(header: Row, rows: list[Row], file: Path | str | None) -> list[str | None]:
    fields = [_FIELD_OF_TITLE.get(plain(title)) for title in header]
    if _NAME not in fields and not {FOLDER, *COUNTED_ROLES}.isdisjoint(fields):
        fields = [_NAME if name == _RUN else name for name in fields]  # a run that is yet to be
    remedy = f"Head the columns with some of: {', '.join(_FIELDS)}."
    for column, (title, name) in enumerate(zip(header, fields, strict=True)):
        if name is None and _may_be_meant(plain(title)) and any(row[column] for row in rows):
            raise _bad_sheet(file, f"The column {title[:60]!r} is not known.", remedy)
        if name and name not in TAKE_SEVERAL and fields.count(name) > 1:
            raise _bad_sheet(file, f"Several columns give the {name}.", "Keep one of them.")
    if _NAME not in fields and _RUN not in fields:
        raise _bad_sheet(file, "No column is headed name.", remedy)
    return fields


def _setting(name: str, text: str, library: str, file: Path | str | None) -> Any:
    value: Any = text
    if name in ("donors", "hashtag_names"):
        value = re.sub(r"[;|\n]", ",", text)
    elif name == "reads":
        value = text.lower()
    elif name == "min_r2":
        value = text.replace(",", ".")  # it lies between 0 and 1, so this is a decimal comma
    elif re.fullmatch(r"\d+[.,]\d{3}", text):
        cause = f"For {library}, {name} is {text}, whose mark may set off thousands or decimals."
        raise _bad_sheet(file, cause, "Write it with digits only.")
    try:
        return getattr(validated(Settings, {name: value}), name)
    except InputError as error:
        # As Python words it, the setting has its column's name.
        raise _bad_sheet(file, f"For {library}, {error.cause}", error.marked_remedy) from None


def read_sample_sheet(source: Source, name: Path | str | None = None) -> list[Library]:
    """The libraries in order. A cell may list several BAMs or VCFs, with ; between them."""
    file = name_of(source, name)
    header, rows = read_table(source, *_FIELD_OF_TITLE, name=file)
    limits.within(len(rows), limits.SHEET_LIBRARIES, "libraries", file, "Split the sheet.")
    fields = _fields(header, list(rows), file)
    libraries: dict[str, Library] = {}
    for number, row in enumerate(rows, 1):
        if _NAME in fields:
            library = Library(row[fields.index(_NAME)])
        else:
            library = Library(PureWindowsPath(row[fields.index(_RUN)]).name)  # it splits at / too
        if not library.name or library.name in libraries:
            fault = f"repeats the name {library.name}" if library.name else "has no name"
            raise _bad_sheet(file, f"Library {number} {fault}.", "Give each row its own name.")
        # R's row numbers come first and have no heading; anything else there has been shifted.
        if any(row[len(header) :]) or not (header[0] or row[0].isdigit() or not row[0]):
            cause = f"The row of {library.name} has more cells than the header."
            raise _bad_sheet(file, cause, "Put a list of donors or files in quotation marks.")
        for title, column, text in zip(header, fields, row, strict=False):
            if column == _NAME or text in MISSING:
                continue
            if column is None:
                if title or text != row[0]:  # not R's row number
                    library.covariates[title] = text
            elif column == _RUN:
                library.run = text
            elif column in Settings.model_fields:
                library.settings[column] = _setting(column, text, library.name, file)
            else:
                paths = re.split(r"\s*[;\n]\s*", text) if column in TAKE_SEVERAL else [text]
                library.files.setdefault(column, []).extend(filter(None, paths))
        if not (library.files or library.run):
            raise _bad_sheet(file, f"{library.name} has no files.", "Name them, or drop the row.")
        libraries[library.name] = library
    if not libraries:
        raise _bad_sheet(file, "It has a header but no libraries.", "Add a row for each.")
    return list(libraries.values())
