"""How the captures of a run differ: in their donors, and in their soup."""

import numpy as np

from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.profiles import Profiles
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.features import TOP_FEATURES
from ambiscope.qc.figures.marks import Bins, Crosstab, crossed
from ambiscope.qc.figures.panel import FigurePanel, Frame, Patch
from ambiscope.qc.figures.style import BOTH, height_for, named_axis, plain
from ambiscope.qc.selection import KEPT, Selection

_MOST_WRITTEN = 8  # captures whose columns have room for their numbers


def donors_by_capture(droplets: Droplets, present: list[int]) -> FigurePanel:
    donor, capture = droplets.donor.only(present), droplets.capture
    shape = len(donor.names), len(capture.names)
    code = np.where(droplets.singlet, donor.code, shape[0])
    bins = Bins(crossed(code, shape[0], capture.code, shape[1]), shape[0] * shape[1])
    table = Crosstab(donor.names, capture.names, BOTH)

    def follow(selection: Selection) -> Patch:
        return Patch(traces=[table.follow(bins.count(selection.state)[KEPT].reshape(shape))])

    frame = Frame(
        id="donors_by_capture",
        title="Donors by capture",
        help="Kept singlets. A donor has one name in all captures, also where it was learned.",
        data=[table.trace],
        layout={
            "xaxis": named_axis(capture.names, "Capture"),
            "yaxis": named_axis(donor.names, downwards=True),
        }
        | height_for(shape[0] + 4),
    )
    return FigurePanel(frame, follow)


def soup_by_capture(droplets: Droplets, m: Modality, profiles: Profiles) -> FigurePanel:
    soups = np.array(list(profiles.soups.values()))
    top = np.argsort(-soups.max(axis=0), kind="stable")[:TOP_FEATURES]
    features = [droplets.features[m].names[index] for index in top]
    frame = Frame(
        id=f"soup_{m}_by_capture",
        title=f"The top {TRAITS[m].features} of each capture's soup",
        help="Shares of the soup. Each capture's cells are measured and corrected against its own.",
        data=[
            {
                "type": "heatmap",
                "z": np.round(soups[:, top].T.astype(float), 6),
                "zmin": 0,
                "hovertext": [
                    [plain(f"{f} in {name}") for name in profiles.soups] for f in features
                ],
                "colorscale": [[0, "#ffffff"], [1, TRAITS[m].colour]],
                "showscale": False,
                "texttemplate": "%{z:.2~%}" * (len(soups) <= _MOST_WRITTEN),
                "textfont": {"size": 10},
                "xgap": 2,
                "ygap": 2,
                "hovertemplate": "%{hovertext}: %{z:.2%}<extra></extra>",
            }
        ],
        layout={
            "height": 420,
            "xaxis": named_axis(list(profiles.soups), "Capture") | {"showgrid": False},
            "yaxis": named_axis(features, downwards=True) | {"showgrid": False},
        },
    )
    return FigurePanel(frame, lambda selection: Patch())
