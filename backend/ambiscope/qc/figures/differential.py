"""Differential features against the cutoff."""

from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.donors import some
from ambiscope.qc.differential.design import FEWEST_CELLS_OF_A_DONOR, LARGE_RHO_GAP, Curve, Point
from ambiscope.qc.figures.panel import Frame, Handle
from ambiscope.qc.figures.style import plain

_MOST_NAMED = 8  # donors
_TESTS = {
    "wilcoxon": "Wilcoxon's rank-sum test between cells",
    "pseudobulk": "A quasi-likelihood F-test between the summed counts of donors with "
    f"{FEWEST_CELLS_OF_A_DONOR} cells or more",
}


def _donors(point: Point) -> str:
    sides = point.donors or ()
    are_few = sum(map(len, sides)) <= _MOST_NAMED
    return " against ".join(some(side) if are_few else f"{len(side):,} donors" for side in sides)


def _cells(point: Point) -> str:
    cells = f"{point.first:,} and {point.second:,} cells"
    return f"{cells}<br>{plain(_donors(point))}" if point.donors else cells


def _note(curve: Curve) -> str:
    points, noun = curve.points, TRAITS[curve.contrast.modality].features
    best = max(reversed(points), key=lambda point: point.differential)
    note = f"The most, {best.differential:,}, are at ρ ≤ {best.cutoff}"
    if not best.differential:
        note = f"None at any cutoff{' that could be tested' if curve.untested else ''}."
    elif best is points[-1]:
        note += ", with every cell kept."
        note += " No cutoff gains power here." if len(points) > 1 else ""
    else:
        note += f", against {points[-1].differential:,} with every cell kept."
    if points[-1].donors:
        note += f" Used: {_donors(points[-1])}"
        note += "." if points[0].donors == points[-1].donors else ", and fewer at strict cutoffs."
    if curve.untested:
        last = curve.untested[-1]
        stricter = " or stricter" if len(curve.untested) > 1 else ""
        note += f" Not tested at ρ ≤ {last.cutoff}{stricter}: {last.reason}."
    if abs(curve.mean_rho[0] - curve.mean_rho[1]) > LARGE_RHO_GAP:
        note += " The groups differ in mean ρ ({:.2f} and {:.2f}), so some".format(*curve.mean_rho)
        note += f" of these {noun} may be the soup's."
    return note


def curve_frame(curve: Curve) -> Frame:
    contrast, points = curve.contrast, curve.points
    m, noun = contrast.modality, TRAITS[contrast.modality].features
    most = max(point.differential for point in points)
    within = f" in {contrast.within}" if contrast.within else ""
    bound = " (upper bound)" if contrast.cutoffs.bound == "upper" else ""
    return Frame(
        id="differential",
        title=f"{', '.join(contrast.first)} against {', '.join(contrast.second)}{within}",
        note=_note(curve),
        help=f"{_TESTS[curve.test]}, at p < 0.05 after Bonferroni's correction for "
        f"{curve.features:,} {noun}.",
        data=[
            {
                "type": "scatter",
                "mode": "lines+markers",
                "x": [point.cutoff for point in points],
                "y": [point.differential for point in points],
                "text": [_cells(point) for point in points],
                "line": {"color": TRAITS[m].colour, "width": 2.5},
                "cliponaxis": False,
                "hovertemplate": f"ρ ≤ %{{x}}: %{{y:,}} {noun}, %{{text}}<extra></extra>",
            }
        ],
        layout={
            "xaxis": {
                "title": {"text": f"Cutoff on the {TRAITS[m].label} ambient fraction{bound}"},
                "range": [0, min(max(points[-1].cutoff, 0.01) * 1.1, 1)],
            },
            "yaxis": {
                "title": {"text": f"Differential {noun}"},
                "range": [0, max(most * 1.1, 5)],
            },
        },
        handles=[Handle(cutoff=f"max_rho_{m}", axis="x")],
    )
