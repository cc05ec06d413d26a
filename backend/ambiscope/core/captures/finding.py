"""Deciding which captures an input holds, and saying so."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import Bytes
from ambiscope.base.counts import Counts
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.settings import CAPTURE_WORDS, Inputs, Settings
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.donors import some
from ambiscope.core.captures.affixes import Affixes, are_bare, only_mark_repeats
from ambiscope.core.captures.evidence import Decision, as_if_hashed, weigh
from ambiscope.core.captures.labels import CaptureLabels, Obs, load_columns
from ambiscope.core.checks.report import Report


@dataclass(frozen=True)
class Captures:
    labels: CaptureLabels
    decision: Decision

    @property
    def finding(self) -> Finding:
        labels, decision = self.labels, self.decision
        found = f"By {labels.source} there are {len(labels.names):,} groups ({some(labels.names)})."
        code, outcome = {
            True: ("captures", "Each is fitted alone, as a capture"),
            False: ("one_capture", "They are fitted together, as one capture"),
            None: ("checked_later", "Their donors will tell the run whether they are captures"),
        }[decision.apart]
        message = f"{found} {outcome}: {decision.reason}."
        message += f" To decide otherwise, set {option('captures')}."
        return Finding(code=code, level="fine" if decision.proven else "unchecked", message=message)


def read_columns(inputs: Inputs, settings: Settings) -> Obs:
    """An h5ad's barcodes, and the columns that may name captures or that are asked for."""
    wanted = None if settings.captures in CAPTURE_WORDS else settings.captures
    barcodes, columns, known = np.zeros(0, "S1"), dict[str, Bytes](), list[str]()
    if inputs.matrix and not inputs.matrix.is_dir():
        from ambiscope.core.inputs.matrices.hdf5 import read_obs

        barcodes, columns, known = read_obs(inputs.matrix, wanted)
    if inputs.counts and not known:
        barcodes, columns = load_columns(inputs.counts)
        known = list(columns)
    if wanted and wanted not in columns:
        raise InputError(
            "no_such_column",
            inputs.matrix or inputs.counts,
            f"{option('captures')} names the column {wanted!r}, which the input does not have.",
            f"Give {', '.join(CAPTURE_WORDS)}, or a column of an h5ad"
            + (f": {some(known)}." if known else "."),
        )
    return barcodes, columns


def find_captures(
    counts: Counts, columns: Mapping[str, CaptureLabels], settings: Settings
) -> Captures | None:
    """None where nothing divides the droplets."""
    if settings.captures == "none":
        return None
    if wish := settings.captures:
        labels = (
            Affixes.of(counts.barcodes).labels(wish) if wish in CAPTURE_WORDS else columns[wish]
        )
        limits.within(
            len(labels.names), limits.CAPTURES, "captures", None, f"Change {option('captures')}."
        )
        if len(labels.names) == 1:
            cause = f"By {labels.source}, all droplets are of one capture."
            raise InputError(
                "bad_setting", None, cause, f"Change {option('captures')}, or leave it out."
            )
        return Captures(labels, Decision(True, "the settings say so"))
    return _best(counts, columns, settings.min_molecules)


def _best(
    counts: Counts, columns: Mapping[str, CaptureLabels], min_molecules: int | None
) -> Captures | None:
    """The finest groups that empty droplets prove. Else the barcodes' own, before any column's."""
    affix, ruled_out = _by_affix(counts.barcodes)
    found: list[Captures] = []
    for labels in (*columns.values(), *filter(None, [affix])):
        if not labels.names[1:] or any(labels.divide_as(each.labels) for each in found):
            continue
        decision = ruled_out if labels is affix else None
        decision = decision or weigh(counts, labels, min_molecules)
        if not (affix or decision.proven):
            decision = as_if_hashed(counts.barcodes, labels) or decision
        found.append(Captures(labels, decision))

    def rank(each: Captures) -> tuple[int, bool, bool]:
        labels, decision = each.labels, each.decision
        proven = len(labels.names) * bool(decision.apart and decision.proven)
        return proven, decision.apart is not False, bool(affix and labels.divide_as(affix))

    return max(found, key=rank, default=None)


def _by_affix(barcodes: Bytes) -> tuple[CaptureLabels | None, Decision | None]:
    """The groups that the barcodes make, and the decision where their spelling is enough."""
    if not len(barcodes) or are_bare(barcodes):
        return None, None
    affixes = Affixes.of(barcodes)
    if not (affixes.core != b"").any():
        return None, None
    labels, are_wells = affixes.likeliest()
    if not labels.names[1:]:
        return None, None
    if are_wells:
        return labels, Decision(False, "they are wells or sublibraries of combinatorial indexing")
    if only_mark_repeats(barcodes, labels):
        reason = "they only number repeated barcodes. If several captures were merged, "
        return labels, Decision(False, f"{reason}name them in a column of an h5ad", False)
    return labels, None


def foresee_captures(barcodes: Bytes, settings: Settings, report: Report) -> None:
    """From a sample of the reads, in which empty droplets cannot be told from cells."""
    labels, ruled_out = _by_affix(barcodes)
    if labels and not (settings.captures or ruled_out):
        report.later(
            None, f"By {labels.source} ({some(labels.names)}) there may be several captures."
        )
