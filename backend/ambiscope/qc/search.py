"""Finding droplets by a label, or by a barcode as any tool spells it."""

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.barcodes import Names, looks_like_barcode, match_barcodes
from ambiscope.qc.droplets import NO_LABEL, Droplets, Groups


def labelled(droplets: Droplets) -> dict[str, Groups]:
    """The columns of labels, as the table shows them."""
    return {
        "call": droplets.call,
        "donor": droplets.donor,
        "donor2": droplets.donor2,
        "sample": droplets.sample,
        "sample2": droplets.sample2,
        "cluster": droplets.cell_type,
        "capture": droplets.capture,
    }


def search_droplets(droplets: Droplets, search: str) -> I64:
    needle = search.strip().casefold()
    if not needle:
        return np.arange(len(droplets))
    found = np.fromiter((needle in barcode.casefold() for barcode in droplets.barcodes), bool)
    for groups in labelled(droplets).values():
        found |= groups.among(name for name in groups.names if needle in name.casefold())
    if needle in NO_LABEL.values():
        found |= droplets.cell_type_or_none.among([needle])
    return np.flatnonzero(found) if found.any() else _place(search, droplets.barcodes)


def _place(search: str, barcodes: Names) -> I64:
    """Of the barcode that the text is, with a sample's prefix or suffix or without; or none."""
    names = [search.strip()] if looks_like_barcode(search.strip().upper()) else []
    found = match_barcodes(names, barcodes)
    return found[found >= 0]


def untested_note(droplets: Droplets, search: str) -> str:
    """What is known of a barcode that was counted but is not in the table."""
    counts = droplets.counts
    if counts is None or not len(found := _place(search, counts.barcodes)):
        return ""
    row = found[0]
    molecules = " and ".join(
        f"{modality_counts.total[row]:,} {TRAITS[m].label}"
        for m, modality_counts in counts.modalities.items()
        if modality_counts.total is not None
    )
    is_listed = droplets.run.summary.inputs.get("barcodes")
    why = "it is not in the run's list of barcodes" if is_listed else "it has too few molecules"
    note = f"{counts.barcodes[row].decode()} was not tested, since {why}, and is never kept."
    return f"{note} It has {molecules} molecules." if molecules else note
