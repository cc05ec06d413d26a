"""What the dashboard's routes ask for."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import ConfigDict, Field

from ambiscope.base.errors import InputError
from ambiscope.qc.cutoffs import Cutoffs, Kind, parse_cutoffs
from ambiscope.qc.figures.board import Board
from ambiscope.qc.rosters import matched
from ambiscope.qc.selection import lacks_map
from ambiscope.server.dependencies import FinishedRun, TheStore
from ambiscope.store.boards import board_of


def _board(run: FinishedRun, store: TheStore) -> Board:
    return board_of(store, run)


TheBoard = Annotated[Board, Depends(_board)]


class CutoffsQuery(Cutoffs):
    model_config = ConfigDict(extra="ignore")  # the route has parameters of its own

    cutoffs: str = Field("{}", description="The cutoffs as JSON. Plain parameters override it.")
    missing_groups: Literal["refuse", "ignore"] = Field(
        "refuse", description="What to do if they leave out a donor or type that the run lacks."
    )

    def parsed(self, request: Request, kind: type[Kind]) -> Kind:
        plain = self.model_dump(include=request.query_params.keys() & kind.model_fields.keys())
        return parse_cutoffs(self.cutoffs, kind).model_copy(update=plain)

    def meet_missing(self, cause: str) -> None:
        if self.missing_groups == "refuse":
            remedy = "Check the spelling, and give each name apart. Or add missing_groups=ignore."
            raise InputError("unknown_name", None, cause, remedy)


def _cutoffs(query: Annotated[CutoffsQuery, Query()], request: Request, board: TheBoard) -> Cutoffs:
    cutoffs = query.parsed(request, Cutoffs)
    for group in matched(cutoffs, board.droplets)[1]:
        if not group.of_another_run:
            query.meet_missing(f"{group.exclusion} has {group.name[:60]!r}, which this run lacks.")
    if lacks_map(cutoffs, board.droplets):
        query.meet_missing("A lasso was drawn on a map that this run does not have now.")
    return cutoffs


LinkedCutoffs = Annotated[Cutoffs, Depends(_cutoffs)]
