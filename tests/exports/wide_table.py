import gzip
from itertools import chain, islice, product


def wide_table(barcodes, rows):
    """Gzipped metadata of 30 columns: for `barcodes`, then for cells of other libraries."""
    others = ("".join(letters) + "-1" for letters in product("ACGT", repeat=16))
    lines = ["\t".join(["barcode", "cell_type", *(f"score{n}" for n in range(28))])]
    for row, barcode in enumerate(islice(chain(barcodes, others), rows)):
        lines.append(f"{barcode}\ttype {row % 7}" + f"\t0.{row * 37 % 1000:03}" * 28)
    return gzip.compress("\n".join([*lines, ""]).encode(), 6)
