"""Lists and matrix folders as the pipelines write them."""

import numpy as np
import pytest
import scipy.sparse

from ambiscope.base.user_files.folders import inputs_from
from ambiscope.base.user_files.run_names import run_name
from ambiscope.core.inputs.annotations.intervals import read_bed
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.qc.other_tools import read_verdicts
from ambiscope.server.intake.entries import sort_files
from tests.inputs.pool import GENE_ROWS, dense, refusal, write_mtx

IDS, NAMES, _ = zip(*GENE_ROWS, strict=True)


@pytest.mark.parametrize(
    ("marks", "number"),
    [
        (["is__cell_barcode"], int),
        (["is__cell_barcode"], float),  # after pandas
        (["is_GRCh38_cell_barcode", "is_mm10_cell_barcode"], int),
    ],
)
def test_singlecell_csv_lists_only_its_cells(marks, number, pool, gathered, tmp_path):
    def row(barcode):
        species = pool.cells.index(barcode) % len(marks) if barcode in pool.cells else None
        return [barcode, "812", "90", *(str(number(i == species)) for i in range(len(marks)))]

    rows = [["barcode", "total", "passed_filters", *marks], row("NO_BARCODE")]
    rows += map(row, pool.barcodes)
    (tmp_path / "singlecell.csv").write_text("".join(",".join(cells) + "\n" for cells in rows))
    found = gathered(barcodes=tmp_path / "singlecell.csv")
    assert found.counts.barcodes[found.tested].astype(str).tolist() == pool.cells


@pytest.mark.parametrize("last", ["Total\t400\t700", "Grand Total,400,700", "TOTAL\t\t700"])
def test_a_row_of_sums_is_no_peak(last, tmp_path):
    (tmp_path / "a.bed").write_text(f"chr1\t100\t200\nchr2\t300\t500\n{last}\n")
    assert read_bed(tmp_path / "a.bed").names() == ("chr1:100-200", "chr2:300-500")


def test_a_row_of_sums_is_no_call(tmp_path):
    rows = ["BARCODE\tDROPLET.TYPE\tBEST.GUESS\tSNG.BEST.GUESS", "AAACCTGA-1\tSNG\t1,1\t1"]
    put(tmp_path, {"calls": [*rows, "Total\t\t\t1"]})
    found = read_verdicts(tmp_path / "calls", "calls")
    assert (found.tool, found.calls, found.donors) == ("freemuxlet", ["singlet"], ["1"])


def put(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder


def by_barcode(counts, comment, kind="real"):
    entries = scipy.sparse.coo_array(counts)
    yield f"%%MatrixMarket matrix coordinate {kind} general\n{comment}"
    yield f"{counts.shape[0]} {counts.shape[1]} {entries.nnz}"
    for row, column, count in zip(entries.row, entries.col, entries.data, strict=True):
        yield f"{row + 1} {column + 1} {count}"


def thirds(counts):
    return counts // 2, counts // 3, counts - counts // 2 - counts // 3


def parse(out, counts, barcodes, matrix="count_matrix.mtx"):
    for folder in ("one/DGE_unfiltered", "all-sample/DGE_filtered", "all-sample/DGE_unfiltered"):
        files = {
            matrix: by_barcode(counts, "%Rows=cells, Cols=genes", "integer"),
            "all_genes.csv": [
                "gene_id,gene_name,genome",
                *(f"{i},{n},hg38" for i, n, _ in GENE_ROWS),
            ],
            "cell_metadata.csv": ["bc_wells,sample,gene_count", *(f"{b},one,3" for b in barcodes)],
        }
        home = put(out / folder, files)
    return home


def kb(out, counts, barcodes, nac=False):
    parts = {".mtx": counts}
    if nac:
        parts = dict(
            zip((".mature.mtx", ".nascent.mtx", ".ambiguous.mtx"), thirds(counts), strict=True)
        )
        parts[".total.mtx"] = counts
    for folder in ("counts_filtered", "counts_unfiltered"):
        files = {end: by_barcode(part, "%\n%" + " " * 40) for end, part in parts.items()}
        files |= {".barcodes.txt": barcodes, ".genes.txt": IDS, ".genes.names.txt": NAMES}
        home = put(out / folder, {f"cells_x_genes{end}": lines for end, lines in files.items()})
    write_mtx(home / "cellranger", counts, barcodes, GENE_ROWS, "genes.tsv")
    return home


def alevin_fry(out, counts, barcodes, usa=False):
    files = {
        "quants_mat.mtx": by_barcode(np.hstack(thirds(counts)) if usa else counts, "% by sprs"),
        "quants_mat_rows.txt": barcodes,
        "quants_mat_cols.txt": [i + end for end in ["", "-U", "-A"][: 1 + 2 * usa] for i in IDS],
    }
    return put(out / "af_quant" / "alevin", files)


@pytest.mark.parametrize("square", [False, True])
@pytest.mark.parametrize(
    ("write", "options"),
    [
        (parse, {}),
        (parse, {"matrix": "DGE.mtx"}),
        (kb, {}),
        (kb, {"nac": True}),
        (alevin_fry, {}),
        (alevin_fry, {"usa": True}),
    ],
)
def test_matrix_folders(write, options, square, pool, tmp_path):
    counts = pool.gene_counts()[: len(IDS) if square else None]
    barcodes = sorted(barcode[:-2] for barcode in pool.barcodes[: len(counts)])
    if write is parse:
        barcodes = [f"{i // 96 + 1:02d}_{i % 96 + 1:02d}_07" for i in range(len(counts))]
    home = write(tmp_path / "lung", counts, barcodes, **options)
    assert inputs_from(tmp_path / "lung", {}).matrix == home

    found = read_matrix(home).counts
    rna = found.modalities["rna"]
    assert found.barcodes.astype(str).tolist() == barcodes
    assert np.array_equal(dense(rna), counts)
    assert (rna.features.ids, rna.features.names) == (IDS, IDS if write is alevin_fry else NAMES)

    # The page uploads only a folder's members, which must be enough.
    paths = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()]
    (entry,) = sort_files(paths, lambda path: (tmp_path / path).read_bytes()).entries
    assert run_name(entry.members[0]) == "lung"
    for path in set(paths) - set(entry.members):
        (tmp_path / path).unlink()
    assert read_matrix(home).counts.modalities["rna"].features.names == rna.features.names


def test_a_parse_table_without_its_barcodes_is_named(pool, tmp_path):
    home = parse(tmp_path, pool.gene_counts(), pool.barcodes)
    put(home, {"cell_metadata.csv": ["sample,gene_count", "one,3"]})
    error = refusal(read_matrix, home)
    assert (error.file.name, "bc_wells" in error.cause) == ("cell_metadata.csv", True)
