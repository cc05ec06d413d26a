"""A user's table, lined up anew with the droplets and donors of another fit of the same counts."""

from collections import Counter
from typing import Any

from ambiscope.base.run_folder import Run
from ambiscope.qc.annotations import Labels

_SAME_DONOR = 0.9  # of the singlets that both fits call


def relabelled(table: Labels, earlier: Run, run: Run) -> Labels:
    """A droplet that the earlier fit did not test has no label, since none was kept for it."""
    if table.kind == "conditions":
        condition = dict(zip(earlier.donors["donor"], table.labels, strict=True))
        labels = [condition.get(donor) for donor in _earlier_donors(earlier, run)]
        known = sum(label is not None for label in labels)
        summary = f"From the earlier fit: {known} of {len(labels)} donors have a condition."
        return table.model_copy(update={"labels": labels, "summary": summary})
    row_of = {barcode: row for row, barcode in enumerate(earlier.droplets["barcode"])}
    rows = [row_of.get(barcode) for barcode in run.droplets["barcode"]]
    olds: dict[str, list[Any]] = {
        "labels": table.labels,
        "calls": table.calls,
        "points": table.points,
    }
    new = {
        name: [None if row is None else old[row] for row in rows]
        for name, old in olds.items()
        if old
    }
    singlets = [call == "singlet" for call in run.droplets["call"]]
    each = new.get("calls") or new.get("labels") or new.get("points", [])
    known = sum(s and told is not None for s, told in zip(singlets, each, strict=False))
    summary = f"From the earlier fit, for {known:,} of {sum(singlets):,} singlets."
    return table.model_copy(update=new | {"summary": summary})


def _earlier_donors(earlier: Run, run: Run) -> list[str | None]:
    """Who each donor was. A learned donor's number means nothing in another fit; its cells do."""

    def named(fit: Run) -> set[str]:
        return set(fit.donors.query("status != 'learned'")["donor"])

    old, new = (fit.droplets.query("call == 'singlet'") for fit in (earlier, run))
    both, kept = new.merge(old, on="barcode", suffixes=("", "_was")), named(earlier) & named(run)
    found: list[str | None] = []
    for donor in run.donors["donor"]:
        were = Counter(both["donor_was"][both["donor"] == donor])
        likely = (name for name, cells in were.items() if cells >= _SAME_DONOR * were.total())
        found.append(donor if donor in kept else next(likely, None))
    return found
