"""The rule again, row by row from the text of droplets.tsv."""

import csv
from decimal import Decimal


def rows_of(folder):
    with (folder / "droplets.tsv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def passes(row, cutoffs):
    if row["call"] not in cutoffs.get("calls", ["singlet"]):
        return False
    if {row["donor"], row["donor2"]} & set(cutoffs.get("exclude_donors", [])):
        return False
    if row["cluster"] in cutoffs.get("exclude_cell_types", []):
        return False
    for name, limit in cutoffs.items():
        side, column = name[:3], name[4:]
        if side not in ("min", "max") or limit is None:
            continue
        if name in ("max_rho_rna", "max_rho_atac") and cutoffs.get("bound") == "upper":
            column += "_hi"
        if not row[column]:
            if not cutoffs.get("keep_missing"):
                return False
        elif Decimal(row[column]).compare(Decimal(str(limit))) == (1 if side == "max" else -1):
            return False
    return True


def kept_barcodes(folder, **cutoffs):
    return [row["barcode"] for row in rows_of(folder) if passes(row, cutoffs)]
