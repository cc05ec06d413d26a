import gzip

import pytest

from ambiscope.base.errors import InputError
from ambiscope.qc.annotations import read_labels
from ambiscope.qc.review import Review
from tests.qc.oracle import rows_of

# Each tool's header, and its rows for a singlet, a doublet and an unsure droplet.
FORMATS = {
    "ambimux": (
        "Barcode\tn_rna_molecules\tbest_type\tbest_sample\tPP0\tPP1\tPP2",
        "{b}\t90\tSinglet\t{d}\t0\t0.99\t1e-2",
        "{b}\t90\tDoublet\tA:B\t0\t0\t1",
        "{b}\t90\tSinglet\tA\t0.4\t0.6\t0",
    ),
    "vireo": (
        "cell\tdonor_id\tprob_max\tbest_doublet",
        "{b}\t{d}\t1.00e+00\tA,B",
        "{b}\tdoublet\t0\tA,B",
        "{b}\tunassigned\t0.5\tA,B",
    ),
    "demuxlet": (
        "BARCODE\tRD.TOTL\tBEST\tSNG.1ST",
        "{b}\t26\tSNG-{d}\t{d}",
        "{b}\t26\tDBL-A-B-0.500\tA",
        "{b}\t26\tAMB-A-B-A/B\tA",
    ),
    "demuxlet of popscle": (
        "INT_ID\tBARCODE\tDROPLET.TYPE\tBEST.GUESS\tSNG.BEST.GUESS",
        "0\t{b}\tSNG\t{d},{d},0.00\t{d}",
        "0\t{b}\tDBL\tA,B,0.50\tA",
        "0\t{b}\tAMB\tA,B,0.50\tA",
    ),
    "freemuxlet": (
        "INT_ID\tBARCODE\tDROPLET.TYPE\tBEST.GUESS\tSNG.BEST.GUESS",
        "0\t{b}\tSNG\t{cluster},{cluster}\t{cluster}",
        "0\t{b}\tDBL\t1,0\t1",
        "0\t{b}\tAMB\t1,0\t1",
    ),
    "souporcell": (
        "barcode\tstatus\tassignment\tlog_prob_singleton",
        "{b}\tsinglet\t{cluster}\t-3.2",
        "{b}\tdoublet\t0/1\t-3.2",
        "{b}\tunassigned\t1\t-3.2",
    ),
}


def calls_file(folder, tool):
    """Our own calls in the tool's words, but with the first ten singlets given to another donor."""
    header, *templates = FORMATS[tool]
    lines, singlets = [header], 0
    for row in rows_of(folder):
        if row["call"] == "empty":
            continue
        singlets += row["call"] == "singlet"
        donor = row["runner_up"] if singlets <= 10 else row["best_guess"]
        template = templates[("singlet", "doublet", "ambiguous").index(row["call"])]
        lines.append(template.format(b=row["barcode"], d=donor, cluster="CADB".index(donor)))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("tool", FORMATS)
def test_other_tools_calls_are_read_and_compared(run, tool, tmp_path):
    (tmp_path / "calls").write_text(calls_file(run.folder, tool))
    figure = Review(run, other_calls=[tmp_path / "calls"]).figure("agreement_0")
    counts, calls = figure.data[0].customdata, run.summary.calls
    assert figure.layout.title.text == f"Agreement with {tool.split()[0]}"
    assert figure.layout.xaxis.ticktext[4:] == ("doublet", "ambiguous", "not listed")
    assert sum(counts[donor][donor] for donor in range(4)) == calls["singlet"] - 10
    assert (counts[4][4], counts[5][6], counts[6][5]) == tuple(
        calls[call] for call in ("doublet", "empty", "ambiguous")
    )
    assert f"{1 - 10 / calls['singlet']:.1%} of them" in figure.layout.title.subtitle.text


def test_vireos_real_output_is_read(public_data):
    from ambiscope.qc.other_tools import read_verdicts

    calls = read_verdicts(public_data / "vireo-4donor" / "vireo_calls.tsv", "calls").calls
    assert (calls.count("singlet"), calls.count("doublet")) == (916, 34)


@pytest.mark.parametrize(
    "content",
    [
        b"A,sick\nB,Sick\nC,well\n",
        "\ufeffDonor;Age;Condition\r\na;3;sick\r\nB;4;sick\r\n;;\r\nC;5;well\r\nD;6;NA\r\nZ;1;x".encode(),
        b'Study 1\n"sex" "group"\n"A" "f" "sick"\n"B" "f" "sick"\n"C" "m" "well"\n',
        gzip.compress(b"state\tsample\nsick\tA\nsick\tB\nwell\tC\nwell\tC\n"),
    ],
)
def test_conditions_as_people_save_them(run, content):
    assert read_labels("conditions", content, "f", run).labels == ["sick", "sick", "well", None]


def test_given_cell_types_replace_the_clusters(run, tmp_path):
    barcodes = Review(run).barcodes
    rows = [f"pool1_{b},{'Mono' if i < 30 else 'DC'}\n" for i, b in enumerate(barcodes)]
    (tmp_path / "types.csv").write_text(",cell_type\n" + "".join(rows))
    review = Review(run, cell_types=tmp_path / "types.csv")
    assert review.cut(exclude_cell_types="DC").barcodes == barcodes[:30]
    assert review.figure("rho_rna_by_cell_type").layout.yaxis.ticktext == ("DC", "Mono")


@pytest.mark.parametrize(
    ("kind", "content", "code"),
    [
        ("conditions", b"X,sick\n", "donors_unmatched"),
        ("conditions", b"A,sick\nA,well\n", "donor_repeated"),
        ("conditions", b"donor,age,sex\nA,3,f\n", "no_condition_column"),
        ("calls", b"a,b\n1,2\n", "unknown_calls"),
        ("calls", b"barcode,status,assignment\nAAAA-1,triplet,1\n", "unknown_calls"),
        ("calls", b"cell,donor_id\nAAAAAAAAAAAAAAAA-1,A\n", "barcodes_unmatched"),
        ("calls", b"cell,donor_id\n", "barcodes_unmatched"),
    ],
)
def test_tables_that_do_not_fit_are_refused(run, kind, content, code):
    with pytest.raises(InputError) as refusal:
        read_labels(kind, content, "mine.csv", run)
    assert (refusal.value.code, refusal.value.file) == (code, "mine.csv")
