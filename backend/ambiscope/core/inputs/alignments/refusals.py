"""Files of reads that cannot be counted, with the cause and the remedy."""

from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command, option
from ambiscope.core.inputs.alignments.file import AlignmentFile
from ambiscope.core.inputs.alignments.reads import Read

STAR_OPTIONS = command(
    "--outSAMtype BAM SortedByCoordinate --outSAMattributes NH HI AS nM CB UB GX GN"
)


def nothing_to_count(path: Path, has_reads: bool) -> InputError:
    if has_reads:
        return InputError(
            "no_barcodes",
            path,
            "It holds only reads whose barcodes Cell Ranger could not correct.",
            "Give sample_alignments.bam too, or the whole output folder.",
        )
    return InputError(
        "no_aligned_reads",
        path,
        "It holds no aligned reads.",
        "Give the file that the aligner wrote, sorted by coordinate.",
    )


def refuse_unusable(file: AlignmentFile, reads: list[Read]) -> None:
    if sum("pr" in read.tags for read in reads) > len(reads) / 2:
        raise InputError(
            "probe_reads",
            file.path,
            "These are Flex probe reads: they show the probes' bases, not the donors' alleles.",
            f"Estimate ambient RNA from the {option('matrix')} alone.",
        )
    if reads and file.has_bases and not any(read.has_bases for read in reads):
        raise InputError(
            "no_bases",
            file.path,
            "Its reads have no bases (SEQ is *), so they show no alleles.",
            "Give the file as it was before its sequences were removed.",
        )


def no_barcodes(file: AlignmentFile, chosen: str | None, tags: set[str]) -> InputError:
    where = f"the tag {chosen}" if chosen else "a known tag (CB, XC or BC) or in their names"
    seen = ", ".join(sorted(tag for tag in tags if tag.isalnum())[:30]) or "none"
    return InputError(
        "no_barcodes",
        file.path,
        f"Its reads have no cell barcodes in {where}. The tags that they have: {seen}.",
        f"Set {option('barcode_tag')}, or run STARsolo with {STAR_OPTIONS}.",
    )
