"""A new fit: what it takes over from the run whose counts it uses."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from ambiscope.base.mentions import option
from ambiscope.base.settings import CountSettings, Settings
from ambiscope.store import carried, dispatch, files, runs
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.folders import link_tree
from ambiscope.store.tables import STOPPED, Json, RunRow
from ambiscope.store.usage import require_room

# The roles that a fit reads. All others have done their work once the counts exist.
FIT_ROLES = ("vcf", "barcodes", "donor_list", "cell_types", "hashtag_table")


@dataclass(frozen=True)
class Refit:
    ids: files.FileIds
    settings: Settings
    folders: dict[Path, Path]  # the parent's, by their place among the new fit's kept inputs

    def link_into(self, kept: Path) -> None:
        """Its own links, so that it does not matter when the parent is deleted."""
        for place, folder in self.folders.items():
            link_tree(folder, kept / place)


def _is_stopped_fit(run: RunRow) -> bool:
    """It has no results, but still holds the counts that it was to use."""
    return run.origin == "refit" and run.state in STOPPED


def _require_same_counts(parent: RunRow, ids: files.FileIds, settings: Settings) -> None:
    changed = [role for role in ids if role not in FIT_ROLES and ids[role]]
    changed += [
        field
        for field in CountSettings.model_fields
        if field in settings.model_fields_set and getattr(settings, field) != parent.settings[field]
    ]
    if changed:
        cause = f"A new fit cannot change {option(changed[0])}."
        raise Refusal(422, "needs_counting", cause, "Start a new run, which counts again.")


def plan_refit(
    store: Store, session: Session, parent: RunRow, ids: files.FileIds, settings: Settings
) -> Refit:
    """The parent's files and settings stand wherever none are given."""
    parent, kept = runs.current(session, parent), store.folders.kept(parent.id)
    if _is_stopped_fit(parent):
        counts = kept / carried.EARLIER_RUN / "counts"
    else:
        counts = store.folders.result(runs.require_done(parent).id) / "counts"
    _require_same_counts(parent, ids, settings)
    if not counts.is_dir():
        raise Refusal(409, "no_counts", "This run has no counts.", "Start a new run.")
    # Donors that are named anew, in either way, replace those that the parent named.
    ids = {"donor_list": [], **ids} if settings.donors else ids
    inherited: Json = parent.settings | ({"donors": []} if ids.get("donor_list") else {})
    same = [i for i in runs.inputs_of(session, parent) if i.role in FIT_ROLES and i.role not in ids]
    ids = {**runs.file_ids(same, "Upload it again, and give it to the new fit."), **ids}
    folders = {Path(r): kept / r for r in FIT_ROLES if r not in ids and (kept / r).is_dir()}
    return Refit(
        ids,
        Settings(**inherited | settings.model_dump(exclude_unset=True)),
        folders | {carried.EARLIER_RUN / "counts": counts},
    )


def create_refit(
    store: Store, parent: RunRow, name: str | None, ids: files.FileIds, settings: Settings
) -> RunRow:
    """A new run on the counts of a finished run, or in place of a new fit that was stopped."""
    user, is_mending = parent.owner, _is_stopped_fit(parent)
    name = name or (parent.name if is_mending else f"{parent.name} (new fit)")
    with store.read() as session:
        types = {i.file_id for i in runs.inputs_of(session, parent) if i.role == "cell_types"}
    has_new_types = not types.issuperset(ids.get("cell_types", []))
    sets = carried.cutoff_sets(store, parent, has_new_types)  # before the writer's lock is taken
    with store.write() as session:
        refit = plan_refit(store, session, parent, ids, settings)
        inputs = files.by_role(session, user, refit.ids)
        run = runs.queue_run(session, user, name, "refit", refit.settings, inputs)
        run.parent_id = parent.parent_id if is_mending else parent.id
        carried.copy_attachments(session, parent, run, sets, has_new_types)
        require_room(store, session, user)
        refit.link_into(store.folders.kept(run.id))
        carried.keep_earlier_run(store, parent, run)
    dispatch.send(store, "long")
    return run
