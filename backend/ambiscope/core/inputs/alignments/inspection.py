"""Opening a BAM, CRAM or SAM file, and telling from a sample of its reads what it holds."""

import gzip
import re
import time
import zlib
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.base.user_files.streams import GZIP_MAGIC, damaged, require_file
from ambiscope.core.inputs.alignments import bam, cram
from ambiscope.core.inputs.alignments.file import AlignmentFile
from ambiscope.core.inputs.alignments.read_names import (
    BARCODE_AND_UMI_LAST,
    BARCODE_FIRST,
    PLAIN,
    READ_NAMES,
    naming_of,
)
from ambiscope.core.inputs.alignments.reads import sample_reads
from ambiscope.core.inputs.alignments.refusals import (
    STAR_OPTIONS,
    no_barcodes,
    nothing_to_count,
    refuse_unusable,
)
from ambiscope.core.inputs.alignments.sam import GzippedSamFile, SamFile
from ambiscope.core.inputs.bgzf import BLOCK_START

_SAM_HEADER = re.compile(rb"@(HD|SQ|RG|PG|CO)\t")
_NAMED_BY = {BARCODE_FIRST: "sci-ATAC, SnapATAC or sinto", BARCODE_AND_UMI_LAST: "UMI-tools"}


@dataclass(frozen=True)
class Inspection:
    """What the header and a sample of reads show. A tag is None where the reads have none."""

    path: Path
    format: str
    contigs: tuple[str, ...]
    lengths: tuple[int, ...]
    platform: str
    modality: Modality | None  # None where the reads could be either
    barcode_tag: str
    umi_tag: str | None
    gene_tag: str | None
    naming: int  # what the reads' names hold, where no tag has the barcode
    barcodes: frozenset[bytes]  # of the sample
    sampled_contigs: frozenset[str]


def open_alignments(path: Path, reference: Path | None = None, bases: bool = True) -> AlignmentFile:
    """The file, whose format is told by its contents. Without `bases` no reference is needed."""
    require_file(path)
    with path.open("rb") as file:
        head = file.read(16)
    if head.startswith(cram.MAGIC):
        return cram.CramFile(path, reference, bases)
    if _SAM_HEADER.match(head):
        return SamFile(path)
    if head.startswith(GZIP_MAGIC):
        try:
            with gzip.open(path) as text:
                inflated = text.read(4)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            if not BLOCK_START.match(head):
                raise damaged(path, "it cannot be decompressed") from None
            inflated = bam.MAGIC  # the reader of BAM files says what is wrong with it
        if inflated == bam.MAGIC and BLOCK_START.match(head):
            return bam.BamFile(path)
        if _SAM_HEADER.match(inflated):
            return GzippedSamFile(path)
    raise InputError(
        "not_alignments",
        path,
        "It is not a BAM file, a CRAM file or a SAM file with a header."
        if head
        else "It is empty.",
        "Give the aligned reads, such as Cell Ranger's possorted_genome_bam.bam.",
    )


def inspect_alignments(
    path: Path,
    settings: CountSettings | None = None,
    reference: Path | None = None,
    partial: bool = False,
) -> Inspection:
    """Look at the header, the end and a sample of reads; refuse what cannot be counted.

    With `partial`, only the first megabytes and the end of the file need to be there.
    """
    found = _remembered(path, settings, reference, partial)
    if not found.barcodes:
        raise nothing_to_count(path, bool(found.sampled_contigs))
    return found


def inspect_files(
    inputs: Inputs, modality: Modality, settings: CountSettings, partial: Collection[Path] = ()
) -> list[Inspection]:
    """One modality's files, of which some may show no barcode at all.

    `cellranger multi` writes an empty file for a sample with no cells. With one sample, its file
    of unassigned reads holds only those whose barcode could not be corrected.
    """
    paths = inputs.alignments(modality)
    each = [_remembered(path, settings, inputs.reference, path in partial) for path in paths]
    barcoded = [found for found in each if found.barcodes]
    if each and not barcoded:
        raise nothing_to_count(paths[0], bool(each[0].sampled_contigs))
    for found in barcoded:
        require_modality(found, modality)
    return [found if found.barcodes else _with_tags_of(barcoded[0], found) for found in each]


def _with_tags_of(other: Inspection, found: Inspection) -> Inspection:
    tags = other.barcode_tag, other.umi_tag, other.gene_tag
    return replace(found, barcode_tag=tags[0], umi_tag=tags[1], gene_tag=tags[2])


def _remembered(
    path: Path, settings: CountSettings | None, reference: Path | None, partial: bool
) -> Inspection:
    require_file(path)
    chosen, status = settings or CountSettings(), path.stat()
    # A run asks several times. A file that was only just written may change within its time stamp.
    settled = time.time() - status.st_ctime > 2
    version = (status.st_ino, status.st_size, status.st_ctime_ns) if settled else object()
    return _inspect(path, chosen.barcode_tag, chosen.umi_tag, reference, partial, version)


@lru_cache(maxsize=8)
def _inspect(
    path: Path,
    barcode_tag: str | None,
    umi_tag: str | None,
    reference: Path | None,
    partial: bool,
    version: Hashable,
) -> Inspection:
    file = open_alignments(path, reference, bases=not partial)
    if re.match(r"@HD[^\n]*\tSO:queryname", file.header.text):
        raise file.unsorted("It is sorted by read name.")
    reads = sample_reads(file, partial)
    refuse_unusable(file, reads)
    tags = {tag for read in reads for tag in read.tags}
    filled = {tag for read in reads for tag, value in read.tags.items() if value not in (b"", b"-")}
    text = {tag for read in reads for tag, value in read.tags.items() if isinstance(value, bytes)}

    # In Cell Ranger's files BC is the sample index, and bwa writes a number into XC.
    usable = {"CB": True, "XC": "XC" in text, "BC": "UB" in tags and not tags & {"CB", "CR"}}
    known = [tag for tag in usable if usable[tag]]
    barcode = _first_tag(barcode_tag, known, filled)
    naming, named = PLAIN, set[bytes]()
    if barcode is None and barcode_tag is None:
        naming, named = naming_of([read.name for read in reads])
    if named:
        barcode = READ_NAMES
    elif barcode is None:
        # Cell Ranger leaves CB out where it could not correct the barcode.
        if reads and not ({"CR", "xf"} <= tags and barcode_tag in (None, "CB")):
            raise no_barcodes(file, barcode_tag, tags)
        barcode = "CB"
    known = ["XM", "UB"] if barcode == "XC" else ["UB", "MA", "MR", "pN"]
    umi = _first_tag(umi_tag, [tag for tag in known if tag in text], filled)
    if naming == BARCODE_AND_UMI_LAST and not (umi or umi_tag):
        umi = READ_NAMES
    # A sample can miss GX where few reads lie in genes, but then shows RE.
    gene = _first_tag(None, ["GX", "gn", "GE"], text | ({"GX"} if "RE" in tags else set()))
    values = (read.tags.get(barcode, b"") for read in reads)
    barcodes = named or {v if isinstance(v, bytes) else b"%d" % v for v in values} - {b"", b"-"}

    modality: Modality | None = None
    if umi or "UB" in tags or sum(read.spliced for read in reads) > len(reads) / 50:
        modality = "rna"
    elif sum(read.paired for read in reads) > len(reads) / 2:
        modality = "atac"
    platform = _NAMED_BY.get(naming) or _platform(
        file.header.text, barcode, umi, tags, barcodes, modality
    )
    return Inspection(
        path=file.path,
        format=file.format,
        contigs=file.header.contigs,
        lengths=file.header.lengths,
        platform=platform,
        modality=modality,
        barcode_tag=barcode,
        umi_tag=umi,
        gene_tag=gene,
        naming=naming,
        barcodes=frozenset(barcodes),
        sampled_contigs=frozenset(file.header.contigs[read.contig] for read in reads),
    )


def require_modality(found: Inspection, modality: Modality) -> None:
    """Refuse a file that cannot be counted as this modality."""
    if found.modality and found.modality != modality:
        given, seen = TRAITS[modality], TRAITS[found.modality]
        signs = "have UMIs or are spliced" if seen.has_umis else "are pairs without UMIs"
        otherwise = f" or, if it is {given.label}, set {option('umi_tag')}" * given.has_umis
        raise InputError(
            "wrong_modality",
            found.path,
            f"It was given as {given.label}, but its reads {signs}.",
            f"Give it as {seen.label}{otherwise}.",
        )
    if TRAITS[modality].has_umis and found.umi_tag is None and found.platform != "zUMIs":
        raise InputError(
            "no_umis",
            found.path,
            "Its reads have barcodes, but no UMIs in the tag that was given or in a known one.",
            f"Set {option('umi_tag')}, or run STARsolo with {STAR_OPTIONS}.",
        )


def _first_tag(chosen: str | None, known: list[str], present: set[str]) -> str | None:
    return next((tag for tag in ([chosen] if chosen else known) if tag in present), None)


def _platform(
    header: str,
    barcode: str,
    umi: str | None,
    tags: set[str],
    barcodes: set[bytes],
    modality: Modality | None,
) -> str:
    if not barcodes:
        return "unknown"
    if barcode in ("XC", "BC"):
        return "Drop-seq or Seq-Well" if barcode == "XC" else "zUMIs"
    if umi in ("MA", "MR") or (umi is None and all(name.isdigit() for name in barcodes)):
        return "BD Rhapsody"
    if umi == "pN":
        return "Parse"
    if "xf" not in tags and "--soloType" in header:
        return "STARsolo"
    if "xf" in tags or all(re.search(rb"-\d+$", name) for name in barcodes):
        return "Cell Ranger ATAC" if modality == "atac" else "Cell Ranger"
    return "unknown"
