"""Which groups of droplets are captures."""

import numpy as np
import pandas as pd
import pytest

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Settings
from ambiscope.base.user_files.sample_sheet import read_sample_sheet
from ambiscope.core.captures.finding import find_captures
from ambiscope.core.captures.labels import lined_up
from ambiscope.core.inputs.barcode_map import BarcodeMap
from tests.captures.made import Made, capture

ONE, TWO = capture({"ann": 60}, 1, empties=100), capture({"di": 60}, 2, empties=100, tissue=1)
FILTERED = capture({"di": 60}, 3, empties=0, tissue=1)


def decided(made, wish=None, **columns):
    counts, names = made.counts(alleles=False), np.array(made.truth.barcode, "S")
    columns = {name: np.array(values, "S") for name, values in columns.items()}
    found = find_captures(
        counts, lined_up(names, columns, counts.barcodes), Settings(captures=wish)
    )
    return found and (found.labels.names, found.decision.apart)


def numbered(made, pattern):
    """With a number in place of the bases, whose digits are also three wells."""
    rows = 100_000 + 37 * np.arange(len(made.truth))
    return made.named([pattern.format(n, n % 97, n // 97 % 96, n % 7 + 1) for n in rows])


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("{}-1", "{}-2", ("1", "2")),
        ("{}-10", "{}-2", ("2", "10")),
        ("{}.1", "{}.2", ("1", "2")),
        ("{}-1_1", "{}-1_2", ("1_1", "1_2")),
        ("{}-1-day0", "{}-1-day14", ("1-day0", "1-day14")),
        ("CTRL_{}-1", "treated_{}-1", ("CTRL", "treated")),
        ("A#{}", "C#{}", ("A", "C")),
        ("lung:{}-1", "gut:{}-2", ("gut", "lung")),
        ("{}-1-0", "{}-1-1", ("1-0", "1-1")),
        ("{}ACTTTAGG-1", "{}AACGGGAA-1", ("AACGGGAA-1", "ACTTTAGG-1")),
        ("{}", "b_{}", ("b", "unlabelled")),
    ],
)
def test_groups_with_their_own_empty_droplets_are_captures(first, second, names):
    assert decided(ONE.named(first) + TWO.named(second)) == (names, True)


@pytest.mark.parametrize("pattern", ["{}-1", "{}", "pbmc_{}-1", "{}ACTTTAGG-1"])
def test_one_capture_is_not_divided(pattern):
    assert decided(ONE.named(pattern)) is None


def test_wells_and_indexes_are_no_captures_but_their_prefixes_are():
    assert decided(numbered(ONE, "{0}")) is None
    assert decided(numbered(ONE, "cell_{0}")) is None
    assert decided(numbered(ONE, "{1:02}_{2:02}_{3:02}")) is None
    parse = numbered(ONE, "{1:02}_{2:02}_04__s{3}")
    assert decided(parse)[1] is False
    assert decided(parse, "suffix") == (tuple(f"s{n}" for n in range(1, 8)), True)
    assert decided(numbered(ONE, "P{3}_RT_{1}_{2}"))[1] is False
    for core in ("{0}", "{1:02}_{2:02}_04__s{3}"):
        both = numbered(ONE, f"a_{core}") + numbered(TWO, f"b_{core}")
        assert decided(both) == (("a", "b"), True)


@pytest.mark.parametrize("core", ["{0}", "{1:02}_{2:02}_04", "{1:02}_{2:02}_04__s{3}"])
@pytest.mark.parametrize("merged", ["{core}_{n}", "{core}-{n}", "{n}_{core}"])
def test_merged_samples_of_bd_and_parse_are_parted(core, merged):
    one, two = (merged.format(core=core, n=n) for n in (1, 2))
    assert decided(numbered(ONE, one) + numbered(TWO, two)) == (("1", "2"), True)


def test_a_well_beside_combinatorial_bases_is_no_capture():
    made, rng = capture({"ann": 120}, 1, empties=600), np.random.default_rng(0)
    parts = ["".join(rng.choice([*"ACGT"], 8)) for _ in range(96)]
    rows = range(len(made.truth))
    names = [f"{parts[n % 96]}{parts[n // 96]}_{n % 13}" for n in rows]
    assert decided(made.named(names))[1] is False
    plate = [f"{'ABCD'[n % 4]}{n // 4 % 3 + 1:02}_{{}}" for n in rows]
    assert decided(made.named(plate))[1] is False
    assert decided(made.named([f"P{n % 13 + 1}_{{}}" for n in rows]))[1] is True
    split_seq = [f"{parts[n % 96]}{parts[n // 96]}{parts[n % 13]}" for n in rows]
    assert decided(made.named(split_seq)) is None
    assert decided(made.named([f"{{}}-{n % 13 + 1}" for n in rows]))[1] is True


def test_labels_on_the_cells_of_one_capture_are_no_captures():
    made = capture({"ann": 80, "di": 80}, 1)
    for empty in ("{}-1", "{}-ann"):
        labelled = made.named([f"{{}}-{who}" if who else empty for who in made.truth.person])
        assert decided(labelled)[1] is False


def test_labels_on_cells_are_no_captures_however_the_empty_droplets_are_labelled():
    made = capture({"ann": 80, "di": 80}, 1)
    halves = np.resize(["", "Negative"], len(made.truth))
    assert decided(made, sample=made.truth.person.fillna(pd.Series(halves)))[1] is False


def test_a_column_does_not_join_what_the_barcodes_or_another_column_part():
    each = [capture({"ann": 60}, seed, empties=100) for seed in range(4)]
    made, lane = sum(each[1:], each[0]), np.repeat([*"1234"], 160)
    batch = np.repeat([*"ab"], 320)
    assert decided(made, batch=batch, lane=lane) == (tuple("1234"), True)
    made = made.named([f"{{}}-{n}" for n in lane])
    assert decided(made, batch=batch) == (tuple("1234"), True)
    assert decided(made, batch=batch, lane=np.char.add("L", lane))[0][0] == "L1"
    cells = capture({"ann": 120}, 1, empties=0).named(["{}-1"] * 60 + ["{}-2"] * 60)
    assert decided(cells, sample=np.resize([*"ab"], 120)) == (("1", "2"), True)


@pytest.mark.parametrize("mark", ["-1", ".1"])
def test_numbers_that_make_barcodes_unique_are_captures_only_if_all_repeat(mark):
    first = ONE.named("{}-1")
    assert decided(first + first.named("{}" + mark))[1] is True
    names = [name + mark for name in first.truth.barcode[:100]] + ["{}-1"] * 60
    assert decided(first + TWO.named(names))[1] is False
    assert decided(first + TWO.named(names), sample=np.repeat([*"ab"], 160)) == (("a", "b"), True)


def test_hashed_samples_of_one_filtered_capture_share_no_barcode():
    bases = np.random.default_rng(0).choice([*"ACGT"], (8000, 16))
    truth = pd.DataFrame({"barcode": ["".join(row) + "-1" for row in bases]})
    zeros = dict.fromkeys(["gene", "site", "allele"], 0)
    made = Made(truth, pd.DataFrame({"droplet": np.repeat(np.arange(8000), 100)} | zeros))
    sample = np.repeat([*"ab"], 4000)
    assert decided(made, sample=sample)[1] is False
    assert decided(made.named([f"{name}_{{}}" for name in sample]), sample=sample)[1] is True


def test_a_few_hashed_cells_are_told_from_merged_files_by_the_order_of_their_rows():
    made, blocks = capture({"ann": 200}, 1, empties=0), np.repeat([*"ab"], [70, 130])
    assert decided(made, sample=blocks)[1] is True
    assert decided(made, sample=np.random.default_rng(0).permutation(blocks))[1] is False


def test_deep_empty_droplets_are_not_the_cells_of_a_capture_of_their_own():
    """As with nuclei, the soup is unlike the cells."""
    made = FILTERED + capture({"ann": 0}, 4, empties=1000, tissue=2)
    made = Made(made.truth, made.molecules.iloc[np.arange(4 * len(made.molecules)) // 4])
    assert decided(made, sample=made.truth.person.fillna("empty"))[1] is False


def test_filtered_matrices_are_parted_by_name_unless_the_groups_are_tiny():
    first = capture({"ann": 60}, 1, empties=0)
    merged = first.named("{}-1") + FILTERED.named("{}-2")
    found = find_captures(merged.counts(alleles=False), {}, Settings())
    assert (found.decision.apart, found.finding.level) == (True, "unchecked")
    assert decided(first.named([f"{{}}-{n % 6}" for n in range(60)]))[1] is False
    assert decided(ONE.named("{}-1") + FILTERED.named("{}-2")) == (("1", "2"), True)


def test_the_user_has_the_last_word():
    merged = ONE.named("a_{}-1") + TWO.named("b_{}-1")
    assert decided(merged, "none") is None
    assert decided(merged, "prefix") == (("a", "b"), True)
    with pytest.raises(InputError, match="all droplets are of one capture"):
        decided(merged, "suffix")


def test_a_sheet_may_set_captures_and_keep_a_column_called_capture():
    (library,) = read_sample_sheet(b"name,matrix,capture,captures\na,a.h5ad,c7,Channel\n")
    assert library.settings == {"captures": "Channel"}


def test_atac_barcodes_are_translated_in_every_capture(tmp_path):
    bare = ONE.truth.barcode
    for name, lines in (("atac", bare), ("rna", bare.str[::-1])):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    atac = (ONE.named("{}-1") + ONE.named("{}-2")).counts(("atac",), alleles=False)
    expected = sorted(f"{name[::-1]}-{well}".encode() for name in bare for well in (1, 2))
    pairs = BarcodeMap([tmp_path / "atac", tmp_path / "rna"])
    assert pairs.translate(atac, np.array(expected)).barcodes.tolist() == expected


def test_the_suffixes_of_vireos_pool_are_labels(public_data, tmp_path):
    data = public_data / "vireo-4donor"
    files = {"cellsnp": data / "cellSNP_mat", "vcf": data / "donors.cellSNP.vcf.gz"}
    assert "will tell the run" in " ".join(found.message for found in ambiscope.check(**files))
    run = ambiscope.run(**files, out=tmp_path / "run", threads=1)
    assert run.droplets["capture"].isna().all()
    assert "single donors" in next(c.message for c in run.summary.checks if c.code == "one_capture")
