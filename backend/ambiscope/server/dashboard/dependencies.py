"""What the dashboard's routes ask for."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import ConfigDict, Field

from ambiscope.base.errors import InputError
from ambiscope.qc.cutoffs import Cutoffs, parse_cutoffs
from ambiscope.qc.figures.board import Board
from ambiscope.qc.rosters import matched
from ambiscope.server.dependencies import FinishedRun, TheStore
from ambiscope.store.boards import board_of


def _board(run: FinishedRun, store: TheStore) -> Board:
    return board_of(store, run)


TheBoard = Annotated[Board, Depends(_board)]


class _CutoffsQuery(Cutoffs):
    model_config = ConfigDict(extra="ignore")  # the route has parameters of its own

    cutoffs: str = Field("{}", description="The cutoffs as JSON. Plain parameters override it.")
    missing_groups: Literal["refuse", "ignore"] = Field(
        "refuse", description="What to do if they leave out a donor or type that the run lacks."
    )


def _cutoffs(
    query: Annotated[_CutoffsQuery, Query()], request: Request, board: TheBoard
) -> Cutoffs:
    plain = query.model_dump(include=request.query_params.keys() & Cutoffs.model_fields.keys())
    cutoffs = parse_cutoffs(query.cutoffs).model_copy(update=plain)
    for group in matched(cutoffs, board.droplets)[1]:
        if query.missing_groups == "refuse" and not group.of_another_run:
            cause = f"{group.exclusion} has {group.name[:60]!r}, which this run lacks."
            remedy = "Check the spelling, and give each name apart. Or add missing_groups=ignore."
            raise InputError("unknown_name", None, cause, remedy)
    return cutoffs


LinkedCutoffs = Annotated[Cutoffs, Depends(_cutoffs)]
