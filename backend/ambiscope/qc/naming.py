"""Names for a run's clusters. They make a table of cell types, in which one name is one type."""

from collections.abc import Mapping

import numpy as np

from ambiscope.base.errors import InputError
from ambiscope.qc.annotations import Labels
from ambiscope.qc.droplets import Droplets

NAMED_CLUSTERS = "Named clusters"  # stands in for the table's file


def renamed_clusters(droplets: Droplets, changes: Mapping[str, str | None]) -> Labels | None:
    """The table with these clusters named anew, or None if each has its own name again."""
    names = droplets.cluster_names
    if names is None:
        cause = "This run has a table of cell types, which takes the place of its clusters."
        raise InputError("has_cell_types", None, cause, "Remove the table first.")
    for unknown in sorted(changes.keys() - names.keys()):
        cause = f"This run has no {droplets.cluster_noun} {unknown[:60]!r}."
        raise InputError("unknown_name", None, cause, f"Choose from {', '.join(names) or 'none'}.")
    names = names | {own: (new or "").strip() or own for own, new in changes.items()}
    if not (named := sum(own != new for own, new in names.items())):
        return None
    labels = np.array([*names.values(), None], object)[droplets.cluster.code]
    summary = f"{named} of {len(names)} named, which makes {len(set(names.values()))} cell types."
    return Labels(kind="cell_types", file=NAMED_CLUSTERS, summary=summary, labels=labels.tolist())
