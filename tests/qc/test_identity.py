import csv

import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.cli import main
from tests.qc.genotypes import family, write_learned, write_vcf
from tests.qc.runs import make_run

PEOPLE = family()


def match(folder, *flags):
    result = CliRunner().invoke(
        main, ["match", *map(str, (folder, *flags))], catch_exceptions=False
    )
    return list(csv.DictReader(result.stdout.splitlines(), delimiter="\t")), result


@pytest.fixture
def pool(tmp_path):
    folder = make_run(tmp_path / "pool", n=5, features=False).folder
    write_learned(folder, {"unknown1": PEOPLE["ann"], "unknown2": PEOPLE["di"]})
    return folder


@pytest.mark.parametrize(
    ("samples", "contig", "expected"),
    [
        (PEOPLE, "1", [("same person", "ann"), ("same person", "di")]),
        ({"sister": PEOPLE["sister"]}, "chr1", [("nobody", "sister")] * 2),
        (
            {"ann": PEOPLE["ann"], "twin": PEOPLE["ann"]},
            "1",
            [("several", "ann"), ("nobody", "ann")],
        ),
        (PEOPLE, "chr2", [("too few sites", "")] * 2),
    ],
)
def test_a_donor_matches_only_the_same_person(pool, tmp_path, samples, contig, expected):
    rows, _ = match(pool, "--vcf", write_vcf(tmp_path / "later.vcf.gz", samples, contig))
    assert [(row["verdict"], row["closest"]) for row in rows] == expected


def test_the_reference_strain_is_matched_by_the_alleles_that_it_lacks(pool, tmp_path):
    strains = {
        "b6": 0 * PEOPLE["ann"],
        "cast": 2 * (PEOPLE["ann"] > 0),
        "pwk": 2 * (PEOPLE["di"] > 0),
    }
    write_learned(pool, {"unknown1": strains["b6"], "unknown2": strains["cast"]})
    rows, _ = match(pool, "--vcf", write_vcf(tmp_path / "strains.vcf.gz", strains))
    assert [(row["verdict"], row["closest"]) for row in rows] == [
        ("same person", "b6"),
        ("same person", "cast"),
    ]


def test_donors_are_followed_from_one_run_to_another(pool, tmp_path):
    other = make_run(tmp_path / "other", n=5, features=False).folder
    assert "learned no donor" in match(pool, "--run", other)[1].stderr
    write_learned(other, {"unknown1": PEOPLE["di"], "unknown2": PEOPLE["sister"]}, seed=1)
    rows, _ = match(pool, "--run", other)
    assert [row["verdict"] for row in rows] == ["nobody", "same person"]
    assert rows[1]["closest"] == "unknown1"


def test_donors_learned_from_real_cells_get_vireos_names(public_data, tmp_path):
    data = public_data / "vireo-4donor"
    run = ambiscope.run(cellsnp=data / "cellSNP_mat", pool_size=4, out=tmp_path / "run")
    rows, _ = match(run.folder, "--vcf", data / "donors.cellSNP.vcf.gz")
    assert [row["verdict"] for row in rows] == ["same person"] * 4
    with (data / "vireo_calls.tsv").open() as file:
        vireo = {row["cell"]: row["donor_id"] for row in csv.DictReader(file, delimiter="\t")}
    singlets = run.droplets.query("call == 'singlet'")
    named = singlets["donor"].map({row["donor"]: row["closest"] for row in rows})
    assert (named == singlets["barcode"].map(vireo)).mean() > 0.97
