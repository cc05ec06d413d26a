"""The largest inputs that are accepted. docs/inputs.md states them."""

from pathlib import Path

from ambiscope.base.errors import InputError

MB = 1 << 20

VCF_HEADER_BYTES = 64 * MB
VCF_LINE_BYTES = 32 * MB
VCF_BYTES = 1_000_000 * MB
VCF_RECORDS = 200_000_000
VCF_CONTIGS = 500_000
FOUND_SNPS = 10_000_000  # places with two alleles, where no VCF is given
DONORS = 5_000  # in one run; a VCF may hold more
CAPTURES = 500  # in one run
GENOTYPES = 2_000_000_000  # covered sites times donors
TABLE_BYTES = 256 * MB  # of a list or table, decompressed
TABLE_ROWS = 10_000_000
TABLE_CELLS = 50_000_000
BARCODES = 50_000_000
BARCODE_BYTES = 128
FEATURES = 5_000_000
SAMPLES = 400  # that hashtags tell apart
SURFACE_FEATURES = 2_000  # antibodies
MATRIX_ENTRIES = 2_000_000_000
CELLSNP_MOLECULES = 400_000_000
FOLDER_FILES = 20_000
SHEET_LIBRARIES = 1_000
TABLE_DONORS = 100_000  # in a donor table
COVARIATES = 300


def within(amount: float, limit: int, what: str, file: Path | str | None, remedy: str) -> None:
    """Refuse `file` if it has more than `limit` of `what`."""
    if amount > limit:
        raise InputError("over_limit", file, f"It passes the limit of {limit:,} {what}.", remedy)
