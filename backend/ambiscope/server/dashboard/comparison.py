"""One set of cutoffs applied to several runs."""

from fastapi import APIRouter

from ambiscope.base.limits import within
from ambiscope.qc.cutoffs import LIMITS, Cutoffs, Limit
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.figures.runs import overlays
from ambiscope.qc.figures.style import group_colour
from ambiscope.qc.rosters import EXCLUSIONS, matched, name_of, without_ambiguous_names
from ambiscope.qc.selection import Selection
from ambiscope.qc.tally import Tally, tally
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import Body, Id, View
from ambiscope.store.boards import HELD_ROWS, board_of
from ambiscope.store.errors import Refusal
from ambiscope.store.runs import readable_run, require_done

router = APIRouter()

MOST_RUNS = 48


class ComparisonRequest(Body):
    runs: list[Id]
    cutoffs: Cutoffs = Cutoffs()


class ComparedRun(View):
    colour: str
    cutoffs: Cutoffs  # as they apply to this run
    tally: Tally


class LeftOut(View):
    name: str
    runs: list[str]  # the names of those in which it is


class Comparison(View):
    runs: dict[str, ComparedRun]  # by id
    limits: list[Limit]  # those that any of the runs has the values for
    left_out: list[LeftOut]
    frames: list[Frame]


def _select(droplets: Droplets, cutoffs: Cutoffs, alone: bool) -> Selection:
    """Pools differ in their donors, so a group that one lacks is no cause for a warning."""
    own, _ = matched(cutoffs if alone else without_ambiguous_names(cutoffs, droplets), droplets)
    return Selection(droplets, own)


@router.post("/comparison")
def compare_runs(body: ComparisonRequest, store: TheStore, user: CurrentUser) -> Comparison:
    ids = dict.fromkeys(body.runs)
    if len(ids) > MOST_RUNS:
        cause = f"A comparison takes up to {MOST_RUNS} runs, and {len(ids):,} are ticked."
        raise Refusal(422, "over_limit", cause, f"Untick {len(ids) - MOST_RUNS:,} or more.")
    runs = [require_done(readable_run(store, user, run_id)) for run_id in ids]
    droplets = sum(run.overview["droplets"] for run in runs if run.overview)
    if len(runs) > 1:  # more than are held would be read again at every move of a cutoff
        within(droplets, HELD_ROWS, "tested droplets", "This comparison", "Tick fewer runs.")
    compared = [
        (run, _select(board_of(store, run).droplets, body.cutoffs, len(runs) == 1)) for run in runs
    ]
    limits = {limit for _, selection in compared for limit in selection.droplets.limits}
    return Comparison(
        runs={
            run.id: ComparedRun(colour=group_colour(index), cutoffs=s.cutoffs, tally=tally(s))
            for index, (run, s) in enumerate(compared)
        },
        limits=[limit for limit in LIMITS.values() if limit in limits],
        left_out=[
            LeftOut(
                name=name_of(key),
                runs=[run.name for run, s in compared if key in getattr(s.cutoffs, exclusion)],
            )
            for exclusion in EXCLUSIONS
            for key in getattr(body.cutoffs, exclusion)
        ],
        frames=overlays([(run.name, selection) for run, selection in compared]),
    )
