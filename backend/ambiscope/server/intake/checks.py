"""Checks before the upload, on stand-ins that hold only the start and the end of each file."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter
from pydantic import Base64Bytes, Field

from ambiscope.base import limits
from ambiscope.base.settings import Settings
from ambiscope.base.user_files.vcf_header import donor_names
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import Body, Id, InputIds, Role, View
from ambiscope.server.intake.browsing import reading, require_reachable
from ambiscope.server.jobs import JobView, job_view
from ambiscope.store import files, jobs, refits, runs
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import File, RunRow, User
from ambiscope.store.usage import usage_of

router = APIRouter()

Content = Annotated[Base64Bytes, Field(description="Bytes, in base64.")]
FileName = Annotated[str, Field(min_length=1, max_length=1024)]


class SampleSizes(View):
    """How many bytes the page sends of each file's two ends, and of all files together."""

    head: int
    tail: int
    total: int


SAMPLE_SIZES = SampleSizes(head=4 * limits.MB, tail=64 * 1024, total=32 * limits.MB)


class FileSample(Body):
    role: Role
    name: FileName
    size: int = Field(ge=0)
    head: Content
    tail: Content


class Preview(Body):
    samples: list[FileSample] = Field([], max_length=500, description="Files not yet uploaded.")
    stored: InputIds = Field({}, description="Files that the server has.")


class CheckRequest(Preview):
    settings: Settings = Settings()
    run_id: Id | None = Field(None, description="To check a new fit on this run's counts.")


class DonorRequest(Preview):
    run_id: Id | None = Field(None, description="A run whose own VCF counts if none is given.")


def _write_stand_in(sample: FileSample, path: Path) -> None:
    """A sparse file of the true size: the gap between its ends takes no disk."""
    with path.open("xb") as file:
        file.write(sample.head)
        file.seek(sample.size - len(sample.tail))
        file.write(sample.tail)
        file.truncate(sample.size)


def _require_sendable(store: Store, user: User, samples: list[FileSample]) -> None:
    most = usage_of(store, user).max_upload
    for sample in samples:
        remedy = "Put it in a folder that the server can browse, or have the limit raised."
        limits.within(sample.size, most, "bytes in an upload", sample.name, remedy)
        if len(sample.head) + len(sample.tail) > sample.size:
            raise Refusal(422, "bad_request", "Its ends are longer than it is.", "", sample.name)


def _owned_run(store: Store, user: User, run_id: str) -> RunRow:
    return runs.require_owner(runs.readable_run(store, user, run_id), user)


@router.post("/checks", status_code=202)
def start_checks(body: CheckRequest, store: TheStore, user: CurrentUser) -> JobView:
    """Follow it at /api/jobs/{id}. Its result holds `findings`."""
    _require_sendable(store, user, body.samples)
    stored: files.FileIds = body.stored
    settings, refit = body.settings, None
    parent = _owned_run(store, user, body.run_id) if body.run_id else None
    with store.read() as session:
        if parent:
            given: files.FileIds = {sample.role: [] for sample in body.samples} | body.stored
            refit = refits.plan_refit(store, session, parent, given, settings)
            stored, settings = refit.ids, refit.settings
        files.by_role(session, user, stored)

    def prepare(folder: Path) -> None:
        for index, sample in enumerate(body.samples):
            _write_stand_in(sample, folder / str(index))
        if refit:
            refit.link_into(folder / "kept")

    params = {
        "samples": [(sample.role, sample.name) for sample in body.samples],
        "partial": [i for i, s in enumerate(body.samples) if len(s.head) + len(s.tail) < s.size],
        "stored": stored,
        "settings": settings.model_dump(mode="json"),
    }
    return job_view(jobs.submit(store, user, "check", params, prepare=prepare))


def _donors_of(store: Store, file: File) -> tuple[str, ...]:
    path = files.path_of(store, file)
    if file.server_path:  # since it was picked, it may have become a link to elsewhere
        path = require_reachable(store.config, file.server_path)
    with reading(path):
        return donor_names(path, file.name)


@router.post("/donors")
def list_vcf_donors(body: DonorRequest, store: TheStore, user: CurrentUser) -> list[str]:
    """The samples that the headers of the VCFs name."""
    with store.read() as session:
        stored = files.by_role(session, user, body.stored).get("vcf", [])
    names = [donor_names(s.head + s.tail, s.name) for s in body.samples if s.role == "vcf"]
    names += [_donors_of(store, file) for file in stored]
    if body.run_id and not names:
        run = _owned_run(store, user, body.run_id)
        kept = sorted(store.folders.kept(run.id).glob("vcf/*"))
        names = [donor_names(path, path.name) for path in kept]
    return list(dict.fromkeys(donor for donors in names for donor in donors))
