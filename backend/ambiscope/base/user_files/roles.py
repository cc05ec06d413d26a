"""What a file is, told from its first bytes."""

import gzip
import io
import re
import struct
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import PurePosixPath

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import CELL_TYPE_COLUMNS, DNA
from ambiscope.base.user_files.hashtag_table import LIKE_HASHTAG, SAMPLE_COLUMNS, TAG_COLUMNS
from ambiscope.base.user_files.rows import Rows
from ambiscope.base.user_files.streams import GZIP_MAGIC
from ambiscope.base.user_files.tables import find_column, read_rows
from ambiscope.base.user_files.vcf_header import BCF_MAGIC

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
HEAD_BYTES = 1 << 20  # of a file, enough for `role_of`
_INFLATED_BYTES = 4 << 20
_TEXT_BYTES = 1 << 16
_READS = 200
_LONGEST_NAME = 64
_PAIRED = 1
_UMI_TAG = re.compile(rb"(UB|UR|XM|pN|MA|MR|GX)Z|\t(UB|UR|XM|pN|MA|MR|GX):Z:")
_GTF_LINE = re.compile(rb"^[^\t#]+\t[^\t]*\t\w+\t\d+\t\d+\t[^\t]*\t[-+.?]\t[^\t]*\t.*gene", re.M)
_BED_LINE = re.compile(rb"^[^\s#]+[\t ]\d+[\t ]\d+(?:[\t\r ].*)?$", re.M)
_FRAGMENTS = re.compile(r"fragments?\.(tsv|bed)[^/]*$", re.IGNORECASE)
_LIKE_ANTIBODY = re.compile(r"(?<![a-z])adts?(?![a-z])|antibod|isotype|_prot$", re.IGNORECASE)
_EXCLUSIONS = re.compile(r"black_?list|block_?list|exclu|problem", re.IGNORECASE)


def inflate_head(head: bytes, most: int = _INFLATED_BYTES) -> bytes:
    """As much as can be had from the start of a file that may be compressed."""
    if not head.startswith(GZIP_MAGIC):
        return head[:most]
    inflated = bytearray()
    with suppress(EOFError, zlib.error, gzip.BadGzipFile), gzip.open(io.BytesIO(head)) as stream:
        while len(inflated) < most and (piece := stream.read1(_TEXT_BYTES)):
            inflated += piece
    return bytes(inflated)


def _bam_reads(data: bytes) -> list[tuple[int, bytes]]:
    """The flag and the tags of the first reads."""
    reads: list[tuple[int, bytes]] = []
    with suppress(struct.error):
        at = 8 + struct.unpack_from("<I", data, 4)[0]
        (contigs,) = struct.unpack_from("<I", data, at)
        at += 4
        for _ in range(contigs):
            at += 8 + struct.unpack_from("<I", data, at)[0]
        while len(reads) < _READS:
            size, name, operations, flag, bases = struct.unpack_from("<I8xB3xHHI", data, at)
            tags_at = at + 36 + name + 4 * operations + (bases + 1) // 2 + bases
            at += 4 + size
            reads.append((flag, data[tags_at:at]))
    return reads


def _alignment_role(name: str, reads: list[tuple[int, bytes]]) -> str:
    """ATAC reads are paired and have no UMI. Where none can be seen, as in a CRAM, names decide."""
    if reads:
        is_atac = any(flag & _PAIRED for flag, _ in reads) and not any(
            _UMI_TAG.search(tags) for _, tags in reads
        )
    else:
        is_atac = "atac" in PurePosixPath(name).name.lower()
    return "atac_bam" if is_atac else "rna_bam"


def surface_role(*names: str) -> str | None:
    """By the names of a file or its features: any table of numbers could pass for their counts."""
    if any(map(LIKE_HASHTAG.search, names[:1])):
        return "hashtags"
    if any(map(_LIKE_ANTIBODY.search, names)):
        return "antibodies"
    return "hashtags" if any(map(LIKE_HASHTAG.search, names)) else None


def _counts_role(name: str, data: bytes) -> str | None:
    """Of a table of whole numbers with barcodes on one side. Its first line may be all the head."""
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    lines = [
        re.split("[,;\t]", line[:2000].replace('"', ""))[:_READS] for line in text.splitlines()[:9]
    ]
    counts = [cells for cells in lines if cells[2:] and all(map(str.isdigit, cells[1:-1]))]
    header = next((cells for cells in lines if len(list(filter(None, cells))) > 1), [])
    if len(header) > 2 and all(DNA.search(title.encode()) for title in header[1:-1]):
        return surface_role(PurePosixPath(name).name, *(cells[0] for cells in counts))
    if counts[1:] and all(DNA.search(cells[0].encode()) for cells in counts):
        return surface_role(PurePosixPath(name).name, *header)
    return None


def _table_role(rows: Rows) -> str | None:
    if any(find_column(row, "atac_barcode") is not None for row in rows[:5]):
        return "barcode_map"
    if any(find_column(row, "vcf", "rna_bam", "atac_bam", "bam") is not None for row in rows[:5]):
        return None  # a sample sheet
    for row in rows[:_READS]:
        if None not in (find_column(row, *TAG_COLUMNS), find_column(row, *SAMPLE_COLUMNS)):
            is_per_cell = any(DNA.fullmatch(each[0].encode()) for each in rows[:5])
            return None if is_per_cell else "hashtag_table"
    with_barcode = sum(any(DNA.search(text.encode()) for text in row[:3]) for row in rows)
    width = Counter(sum(map(bool, row)) for row in rows).most_common(1)[0][0]
    if 2 * with_barcode >= len(rows):
        if any(find_column(row, *CELL_TYPE_COLUMNS) is not None for row in rows[:5]):
            return "cell_types"
        return "barcodes" if width <= 2 else None
    names = sum(len(row) == 1 and len(row[0]) <= _LONGEST_NAME for row in rows)
    return "donor_list" if width == 1 and 0.9 * len(rows) <= names <= limits.DONORS else None


def role_of(name: str, head: bytes) -> str | None:
    """The field of `Inputs` that a file belongs in, or None."""
    data = inflate_head(head)
    if data.startswith(b"BAM\x01"):
        return _alignment_role(name, _bam_reads(data))
    if data.startswith(b"CRAM"):
        return _alignment_role(name, [])
    if data.startswith((b"@HD\t", b"@SQ\t", b"@PG\t", b"@RG\t")):
        lines = [line.split(b"\t", 2) for line in data.split(b"\n")[:-1] if line[:1] != b"@"]
        reads = [
            (int(f[1]), f[2])
            for f in lines[:_READS]
            if len(f) > 2 and f[1].isdigit() and len(f[1]) < 6
        ]
        return _alignment_role(name, reads)
    if data.startswith(BCF_MAGIC) or re.match(rb"(\xef\xbb\xbf)?(##fileformat=VCF|#CHROM\t)", data):
        return "vcf"
    if data.startswith(HDF5_MAGIC):
        return None if "molecule_info" in name else "matrix"
    if data.startswith(b">"):
        return "reference"
    if data.startswith(b"%%MatrixMarket"):
        return None  # only with its folder
    text = data[:_TEXT_BYTES]
    if _GTF_LINE.search(text):
        return "gtf"
    regions = _BED_LINE.findall(text)
    if regions and 2 * len(regions) >= sum(line[:1] != b"#" for line in text.splitlines()):
        fourth = b"".join(regions[0].split(b"\t")[3:4])
        if DNA.search(fourth) or (fourth and _FRAGMENTS.search(name)):
            return "fragments"
        if DNA.search(regions[0]):
            return None  # numbers for each barcode
        return "exclude" if _EXCLUSIONS.search(name) else "peaks"
    if role := _counts_role(name, data):
        return role
    try:
        return _table_role(read_rows(text if len(data) == len(text) else text[: text.rfind(b"\n")]))
    except InputError:
        return None
