"""A study on disk: the names of its files, and the contents of its study.json."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.donor_table import DonorTable

STUDY_FORMAT = 1
STUDY_SUMMARY = "study.json"  # written last: without it, a folder is not a finished study
LIBRARIES, DROPLETS, PEAKS, GENE_STARTS = "libraries", "droplets", "peaks", "gene_starts.tsv"
CONSENSUS = "consensus.bed"  # in PEAKS

Verdict = Literal["as expected", "missing", "unexpected", "swapped"]


class LibraryRecord(BaseModel):
    name: str
    folder: str  # in LIBRARIES
    problem: Finding | None = None  # why it is left out; the other fields are then empty
    mark: str = ""  # see `run_digest`
    droplets: int = 0
    donors: dict[str, str] = {}  # the study's name for each of the run's donors
    only_donor: str | None = None  # whose cells these are, where no alleles tell
    samples: dict[str, str] = {}  # the study's name for each sample of the run's hashtags
    covariates: dict[str, str] = {}
    metrics: dict[str, float | None] = {}
    outliers: list[str] = []
    alerts: list[str] = []  # their codes
    modalities: list[Modality] = []  # those whose counts are in the study's objects
    recount: str | None = None  # its file in PEAKS, where it was counted on consensus peaks


class Identity(BaseModel):
    """A donor that a library should have, or has."""

    library: str
    expected: str | None = None
    found: str | None = None
    verdict: Verdict | None = None  # None where there is nothing to check against
    evidence: str = ""
    singlets: int = 0
    lod: float | None = None  # that a learned donor is this sample of the VCF, as `match` gives it
    sex_expected: str | None = None
    sex_found: str | None = None
    # Per 10,000 of the cells' own molecules, with the soup's taken off.
    xist: float | None = None
    y_genes: float | None = None

    @property
    def has_wrong_sex(self) -> bool:
        """Its verdict is `swapped`, though the alleles are the expected donor's."""
        return self.verdict == "swapped" and self.expected == self.found

    @property
    def outcome(self) -> str | None:
        """The verdict for a count in a sentence, which tells a wrong sex from a swap."""
        return "of the wrong sex" if self.has_wrong_sex else self.verdict


class StudySummary(BaseModel):
    format: int = Field(STUDY_FORMAT, ge=1)
    version: str
    libraries: list[LibraryRecord]
    identities: list[Identity]
    donor_table: DonorTable
    unnamed: list[str] = []  # the learned donors who are in no VCF
    clusters_from: Modality | Literal["cell types"] | None = None
    alerts: list[Finding] = []


class _Format(BaseModel):
    format: int


def run_digest(run: Path) -> str:
    """Tells a run from a later one in the same folder."""
    return hashlib.blake2s((run / "summary.json").read_bytes(), digest_size=4).hexdigest()


def is_study(folder: Path) -> bool:
    return (folder / STUDY_SUMMARY).exists() or (folder / LIBRARIES).is_dir()


def not_a_study(folder: Path, cause: str) -> InputError:
    remedy = f"Run {command('ambiscope study')} on it again. Finished libraries are kept."
    return InputError("not_a_study", folder, cause, remedy)


def read_study_summary(folder: Path) -> StudySummary:
    try:
        text = (folder / STUDY_SUMMARY).read_bytes()
        if _Format.model_validate_json(text).format > STUDY_FORMAT:
            cause = "A newer Ambiscope wrote this study."
            raise InputError("newer_format", folder, cause, "Upgrade Ambiscope.")
        return StudySummary.model_validate_json(text)
    except (OSError, ValueError) as error:
        raise not_a_study(folder, f"Its {STUDY_SUMMARY} is missing or damaged.") from error
