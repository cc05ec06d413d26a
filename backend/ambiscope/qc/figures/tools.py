"""Agreement with the calls of other tools."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.base.columns import CALLS
from ambiscope.base.user_files.donors import some
from ambiscope.qc.cutoffs import Bound
from ambiscope.qc.droplets import Droplets, Groups, OtherCalls
from ambiscope.qc.figures.axes import count_axis, rho_axis
from ambiscope.qc.figures.marks import Cloud, Crosstab, PointLayer
from ambiscope.qc.figures.panel import FigurePanel, Frame, Patch
from ambiscope.qc.figures.style import BOTH, CALL_COLOURS, GREY, height_for, named_axis
from ambiscope.qc.partners import partners_of
from ambiscope.qc.selection import Selection


def panels(droplets: Droplets, bound: Bound) -> Iterator[FigurePanel]:
    for index, other in enumerate(droplets.annotations.other_calls):
        yield _agreement(droplets, other, f"agreement_{index}")
        if droplets.modalities and droplets.has(droplets.depth_column(droplets.modalities[0])):
            yield _singlets(droplets, other, bound, f"singlets_{index}")


def _verdicts(call: Groups, donor: Groups, donors: list[int]) -> Groups:
    """Each singlet's donor, and each other droplet's call."""
    donor = donor.only(donors)
    code = np.where(call.among(["singlet"]), donor.code, len(donors) + call.code)
    return Groups((*donor.names, *CALLS, "not listed"), code)


def _crosstab(rows: Groups, columns: Groups, row_code: I64) -> I64:
    shape = len(rows.names), len(columns.names)
    cells = np.bincount(row_code * shape[1] + columns.code, minlength=shape[0] * shape[1])
    return cells.reshape(shape)


def _agreement(droplets: Droplets, other: OtherCalls, panel_id: str) -> FigurePanel:
    their_singlet = other.call.among(["singlet"])
    both = np.flatnonzero(droplets.singlet & their_singlet)
    partners = partners_of(droplets, other.donor, both)
    our_donors = np.flatnonzero(droplets.donor.count(droplets.singlet)).tolist()
    paired = [partners[donor] for donor in our_donors if donor in partners]
    their_donors = list(dict.fromkeys([*paired, *range(len(other.donor.names))]))
    ours = _verdicts(droplets.call, droplets.donor, our_donors)
    ours = Groups((*ours.names[:-1], "dropped singlet"), ours.code)
    theirs = _verdicts(other.call, other.donor, their_donors)
    rows = [*np.unique(ours.code).tolist(), len(ours.names) - 1]
    columns = np.unique(theirs.code).tolist()
    row_names, column_names = [ours.names[i] for i in rows], [theirs.names[i] for i in columns]
    table = Crosstab(row_names, column_names, BOTH)

    partner = np.array([partners.get(i, -1) for i in range(len(droplets.donor.names) + 1)])
    same = np.count_nonzero(partner[droplets.donor.code[both]] == other.donor.code[both])
    fewer = min(droplets.singlet.sum(), their_singlet.sum())
    note = "No droplet is a singlet in both."
    if len(both):
        note = f"{len(both):,} singlets in both ({len(both) / fewer:.1%} of the smaller set)"
        note += f"; {same / len(both):.1%} of them have the same donor." if our_donors else "."
    names = [(droplets.donor.names[i], other.donor.names[j]) for i, j in sorted(partners.items())]
    if renamed := [f"{their} as {our}" for our, their in names if our != their]:
        note += f" By the cells that they share, it counts {some(renamed)}."

    def follow(selection: Selection) -> Patch:
        code = np.where(droplets.singlet & ~selection.kept, len(ours.names) - 1, ours.code)
        counts = _crosstab(ours, theirs, code)[np.ix_(rows, columns)]
        return Patch(traces=[table.follow(counts)], note=note)

    frame = Frame(
        id=panel_id,
        title=f"Agreement with {other.name}",
        help="Tested droplets, by each tool's call. Donors are paired by name, and numbered or "
        "differently named ones by the cells that they share.",
        data=[table.trace],
        layout={
            "xaxis": named_axis(column_names, other.name) | {"tickangle": -45},
            "yaxis": named_axis(row_names, "Ambiscope", downwards=True),
        }
        | height_for(max(len(rows) + 6, 16)),
    )
    return FigurePanel(frame, follow)


def _singlets(droplets: Droplets, other: OtherCalls, bound: Bound, panel_id: str) -> FigurePanel:
    m = droplets.modalities[0]
    layers = [
        PointLayer("dropped", GREY),
        PointLayer("both", CALL_COLOURS["singlet"]),
        PointLayer("only here", CALL_COLOURS["doublet"], 5),
        PointLayer("only there", CALL_COLOURS["ambiguous"], 5),
    ]
    depth = count_axis(droplets, droplets.depth_column(m), singlets_only=False)
    cloud = Cloud(depth, rho_axis(droplets, m, bound), layers)
    ours, theirs = droplets.singlet, other.call.among(["singlet"])
    layer = np.select([ours & theirs, ours, theirs], [2, 3, 4])
    frame = Frame(
        id=panel_id,
        title=f"Singlets here and in {other.name}",
        help="Tools without a model of the soup tend to lose shallow and contaminated singlets."
        + cloud.caveat,
        data=cloud.traces,
        layout=cloud.layout | {"showlegend": True, "height": 400},
        handles=cloud.handles,
    )
    return FigurePanel(
        frame, lambda s: Patch(traces=cloud.follow(np.where(ours & ~s.kept, 1, layer)))
    )
