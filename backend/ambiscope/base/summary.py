"""The contents of a run's summary.json."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from ambiscope.base.columns import Call
from ambiscope.base.counts import Modality
from ambiscope.base.mentions import Worded, marked_text, mentioning, spelled
from ambiscope.base.old_messages import with_mentions
from ambiscope.base.settings import Reads, Settings

RUN_FORMAT = 2  # raise it with a new column, and give the column this number as `since`

Level = Literal["fine", "unchecked", "warning", "refusal"]


class Finding(Worded):
    """The outcome of a check, before a run or after it."""

    code: str
    level: Level = "warning"
    message: str  # what was seen, with its value
    cause: str = ""  # the likely cause
    remedy: str = ""
    file: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_mentions(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "parts" in given:
            return given
        texts = {
            f: given[f] for f in ("message", "cause", "remedy") if isinstance(given.get(f), str)
        }
        plain = {field: spelled(text, "python") for field, text in texts.items()}
        return given | plain | {"parts": mentioning(**texts)}

    @property
    def marked_message(self) -> str:
        return marked_text(self.parts.get("message", [self.message]))

    def with_message(self, marked: str) -> Self:
        parts = {field: own for field, own in self.parts.items() if field != "message"}
        changes = {
            "message": spelled(marked, "python"),
            "parts": parts | mentioning(message=marked),
        }
        return self.model_copy(update=changes)


StoredFinding = Annotated[Finding, BeforeValidator(with_mentions)]


class BarcodeRanks(BaseModel):
    """Points on the curve of molecules against rank, over all barcodes."""

    rank: list[int]
    molecules: list[int]


class RhoPrior(BaseModel):
    """The fitted prior of the ambient fraction in singlets, at several depths."""

    molecules: list[float]
    mean: list[float]


class ModalityFit(BaseModel):
    """What was fitted for one modality. None where the input cannot give it."""

    reads: Reads
    min_molecules: int | None = None
    base_error: float | None = None  # the chance of a wrong base
    # Fitted by 0.1.0 only, whose runs hold them.
    allele_swaps: float | None = None
    het_overdispersion: float | None = None
    prior: RhoPrior | None = None
    feature_weight: float | None = None
    barcode_ranks: BarcodeRanks | None = None


class DoubletRecall(BaseModel):
    """How well the sources other than alleles find the doublets that alleles prove."""

    proven: int = Field(ge=1)
    found: int = Field(ge=0)  # of those, the ones that would be called without alleles


class SampleFit(BaseModel):
    sample: str
    tags: list[str]
    singlets: int
    background: float  # its tags' ambient counts in a droplet with a cell
    signal: float | None  # their usual count on its own cells; None where they stained none


class Fitted(BaseModel):
    """Values fitted to the whole run; the donors' shares are in donors.tsv."""

    droplet_shares: dict[Call, float]  # lambda: empty, singlet and doublet, among all barcodes
    soup_from: Literal["empty droplets", "cells"]
    hidden_doublets: float | None = None  # to expect among the singlets
    doublet_recall: DoubletRecall | None = None
    modalities: dict[Modality, ModalityFit]  # none in a run of only hashtags or antibodies
    samples: list[SampleFit] = []
    antibody_soup: dict[str, float] = {}  # each antibody's count in a typical empty droplet


class DonorShares(BaseModel):
    donor: str
    cell_share: float
    soup_share: float
    singlets: int


class Capture(BaseModel):
    """One of several in a run, as fitted alone. One that could not be fitted has no `fitted`."""

    name: str
    n_barcodes: int
    calls: dict[Call, int] = {}
    donors: list[DonorShares] = []
    fitted: Fitted | None = None


SCREENED = "told from artefacts"  # the step of the SNP funnel, where SNPs were found in the reads


class Summary(BaseModel):
    format: int = Field(RUN_FORMAT, ge=1)
    versions: dict[str, str]
    inputs: dict[str, list[str]]  # file names by role
    settings: Settings
    n_barcodes: int
    calls: dict[Call, int]
    sites: dict[str, int]  # the SNP funnel, in order, from VCF records to sites in the model
    fitted: Fitted
    captures: list[Capture] = []  # none in a run of one
    checks: list[StoredFinding]  # from before the run
    alerts: list[StoredFinding]  # every warning, from before the run and after it
