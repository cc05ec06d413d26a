import csv

import numpy as np
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.cli import main
from ambiscope.core.identity import match_fingerprints, same_people
from tests.qc.genotypes import family, miscalled, of_cells, of_vcf, write_learned, write_vcf
from tests.qc.runs import make_run

PEOPLE = family()
COHORT = family(1, 6000, strangers=495)


def match(folder, *flags):
    result = CliRunner().invoke(
        main, ["match", *map(str, (folder, *flags))], catch_exceptions=False
    )
    return list(csv.DictReader(result.stdout.splitlines(), delimiter="\t")), result


def learned(folder, *names, seed=0):
    people = {f"unknown{number}": PEOPLE[name] for number, name in enumerate(names, 1)}
    run = make_run(folder, 150, tuple(people), statuses=["learned"] * 2, features=False, seed=seed)
    write_learned(run, people, seed)
    return folder


def some(*names):
    return {name: COHORT[name] for name in names}


def verdicts(ours, theirs):
    """With the closest sample, where the verdict speaks of one."""
    found = match_fingerprints(ours, theirs)
    return [m.verdict if m.verdict == "nobody" else (m.verdict, m.closest) for m in found]


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    return learned(tmp_path_factory.mktemp("pool"), "ann", "di")


@pytest.mark.parametrize(
    ("samples", "contig", "expected"),
    [
        (PEOPLE, "1", [("same person", "ann"), ("same person", "di")]),
        ({"sister": PEOPLE["sister"]}, "chr1", [("relative", "sister"), ("nobody", "sister")]),
        (
            {"ann": PEOPLE["ann"], "twin": PEOPLE["ann"]},
            "1",
            [("several", "ann"), ("nobody", "ann")],
        ),
        (PEOPLE, "chr2", [("inconclusive", "")] * 2),
    ],
)
def test_a_donor_matches_only_the_same_person(pool, tmp_path, samples, contig, expected):
    vcf = write_vcf(tmp_path / "later.vcf.gz", samples, contig)
    assert [(row["verdict"], row["closest"]) for row in match(pool, "--vcf", vcf)[0]] == expected
    assert [(m.verdict, m.closest or "") for m in ambiscope.match(pool, vcf=vcf)] == expected


def test_donors_are_followed_from_one_run_to_another(pool, tmp_path):
    genotyped = make_run(tmp_path / "genotyped", n=5, features=False).folder
    assert "learned no donor" in match(genotyped, "--run", pool)[1].stderr
    no_pool = make_run(tmp_path / "matrix", 5, (), call_shares=(1, 0, 0, 0)).folder
    assert "No donor has singlets" in match(pool, "--run", no_pool)[1].stderr
    rows, _ = match(pool, "--run", learned(tmp_path / "other", "di", "sister", seed=1))
    found = [(row["verdict"], row["closest"]) for row in rows]
    assert found == [("relative", "unknown2"), ("same person", "unknown1")]


@pytest.mark.parametrize("cells", [5, 30, 500])
def test_few_cells_are_enough_among_five_hundred(cells):
    ours = of_cells(some("ann", "di", "s0"), cells)
    found = verdicts(ours, of_vcf({n: copies for n, copies in COHORT.items() if n != "s0"}))
    assert found == [("same person", "ann"), ("same person", "di"), "nobody"]


@pytest.mark.parametrize("relative", ["sister", "mother"])
def test_a_relative_is_never_the_same_person(relative):
    theirs = of_vcf(some(relative, "s1", "s2"))
    assert verdicts(of_cells(some("ann", "di"), 60), theirs) == [("relative", relative), "nobody"]
    for seed in range(3):
        found = match_fingerprints(of_cells(some("ann", "di"), 5, seed), theirs)
        assert found[0].verdict != "same person"


@pytest.mark.parametrize("errors", [{"wrong": 0.1}, {"lost": 0.4}])
def test_a_vcf_may_have_errors(errors):
    theirs = of_vcf(miscalled(some("ann", "s1", "s2"), **errors))
    assert verdicts(of_cells(some("ann", "di"), 60), theirs) == [("same person", "ann"), "nobody"]


def test_little_evidence_is_inconclusive_and_not_nobody():
    few = np.arange(6000) % 300 == 0
    theirs = of_vcf({name: np.where(few, COHORT[name], -1) for name in ("ann", "s1")})
    found = match_fingerprints(of_cells(some("ann", "di"), 5), theirs)
    assert [each.verdict for each in found] == ["inconclusive"] * 2


def test_inbred_strains_and_their_hybrid_are_told_apart():
    rng = np.random.default_rng(0)
    strains = {
        n: 2 * (rng.random(6000) < p) for n, p in {"b6": 0, "cast": 0.7, "129": 0.15}.items()
    }
    strains["f1"] = strains["cast"] // 2
    ours = of_cells(strains, 40)
    assert verdicts(ours, of_vcf(strains)) == [("same person", name) for name in strains]
    found = match_fingerprints(ours, of_vcf({name: strains[name] for name in ("b6", "cast")}))
    assert [each.verdict == "same person" for each in found[1:]] == [True, False, False]
    two = {"b6": strains["b6"], "cast": strains["b6"] + 2}
    assert verdicts(of_cells(two, 30), of_vcf(two)) == [("same person", name) for name in two]


def test_the_donors_of_several_libraries_are_grouped_by_person():
    libraries = [
        {"u1": "ann", "u2": "di"},
        {"u1": "sister", "u2": "ann", "s0": "s0"},
        {"u1": "s0", "u2": "di", "u3": "sister"},
    ]
    each = [
        of_cells({name: COHORT[who] for name, who in library.items()}, 40, seed)
        for seed, library in enumerate(libraries)
    ]
    people = [[libraries[n][name] for n, name in person] for person in same_people(each, {"s0"})]
    assert sorted(people) == [[name] * 2 for name in ("ann", "di", "s0", "sister")]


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
