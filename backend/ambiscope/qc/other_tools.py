"""The calls of other demultiplexing tools, each known by the columns of its output."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ambiscope.base.columns import CALL_POSTERIOR, CALLS, Call
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import looks_like_barcode
from ambiscope.base.user_files.streams import Source
from ambiscope.base.user_files.tables import MISSING, find_column, read_table

_WORDS: dict[str, Call] = {call: call for call in CALLS} | {
    "sng": "singlet",
    "dbl": "doublet",
    "amb": "ambiguous",
    "unassigned": "ambiguous",
}


@dataclass(frozen=True)
class Tool:
    name: str
    columns: tuple[str, ...]  # the barcode's, then those that `verdict` takes
    verdict: Callable[..., tuple[str, str]]  # its word for the call, and a singlet's donor
    # What its last column holds, where another tool has the same columns.
    mark: re.Pattern[str] | None = None


def _as_given(call: str, donor: str) -> tuple[str, str]:
    return call, donor


def _ambimux(call: str, donor: str, *posteriors: str) -> tuple[str, str]:
    """It always names the likeliest type, and leaves the threshold to its user."""
    sure = any(float(p.replace(",", ".")) >= CALL_POSTERIOR for p in posteriors if p not in MISSING)
    return call if sure else "ambiguous", donor


def _freemuxlet(call: str, cluster: str, _best_guess: str) -> tuple[str, str]:
    return call, cluster


def _vireo(donor: str) -> tuple[str, str]:
    return donor if donor.casefold() in ("doublet", "unassigned") else "singlet", donor


_POPSCLE = ("BARCODE", "DROPLET.TYPE", "SNG.BEST.GUESS")
TOOLS = (
    Tool("ambimux", ("Barcode", "best_type", "best_sample", "PP0", "PP1", "PP2"), _ambimux),
    Tool("vireo", ("cell", "donor_id"), _vireo),
    # It guesses two clusters, where demuxlet guesses two donors and their mixture.
    Tool("freemuxlet", (*_POPSCLE, "BEST.GUESS"), _freemuxlet, re.compile(r"\d+,\d+")),
    Tool("demuxlet", _POPSCLE, _as_given),
    Tool("demuxlet", ("BARCODE", "BEST"), lambda best: (best[:3], best[4:])),
    Tool("souporcell", ("barcode", "status", "assignment"), _as_given),
    Tool("another Ambiscope run", ("barcode", "call", "donor"), _as_given),
)


@dataclass(frozen=True)
class Verdicts:
    tool: str
    barcodes: list[str]
    calls: list[Call]
    donors: list[str | None]


def read_verdicts(source: Source, file: str) -> Verdicts:
    header, rows = read_table(source, *(tool.columns[1] for tool in TOOLS), name=file)
    for tool in TOOLS:
        places = [at for name in tool.columns if (at := find_column(header, name)) is not None]
        if len(places) == len(tool.columns) and (
            not tool.mark or any(tool.mark.fullmatch(row[places[-1]]) for row in rows)
        ):
            break
    else:
        raise InputError(
            "unknown_calls",
            file,
            "Its columns are not those of a tool that Ambiscope knows.",
            "Give ambimux's summary.txt, vireo's donor_ids.tsv, demuxlet's .best, "
            "freemuxlet's .clust1.samples.gz or souporcell's clusters.tsv, with its header.",
        )
    verdicts = Verdicts(tool.name, [], [], [])
    for row in rows:
        barcode, *cells = (row[place] for place in places)
        if not any(cells) or not (cells[0] or looks_like_barcode(barcode)):  # such as a row of sums
            continue
        try:
            word, donor = tool.verdict(*cells)
            call = _WORDS[word.casefold()]
        except (KeyError, ValueError):
            raise InputError(
                "unknown_calls",
                file,
                f"The row of {barcode[:50]} has {cells[0][:50]!r}, which is no {tool.name} call.",
                "Give the file as the tool wrote it.",
            ) from None
        verdicts.barcodes.append(barcode)
        verdicts.calls.append(call)
        verdicts.donors.append(donor if call == "singlet" and donor else None)
    return verdicts
