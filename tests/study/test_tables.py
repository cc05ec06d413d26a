"""The donor table, the sheet's column of finished runs, and a study's cutoffs."""

import pytest

from ambiscope import InputError
from ambiscope.base.user_files.donor_table import read_donor_table
from ambiscope.base.user_files.sample_sheet import Library, read_sample_sheet
from ambiscope.qc.study.review import study_cutoffs
from tests.inputs.test_tables import saved


@saved
def test_donor_tables(save):
    rows = [["Age (y)", "Donor ID", "Gender", "Group"], ["31.5", "Zoë", "F", "Healthy"]]
    rows += [["NA", "007", "male", "healthy"], ["40", "NA", "unknown", "type 2"]]
    table = read_donor_table(save(rows))
    assert table.columns == ["Age_y", "sex", "condition"]
    assert table.of(["7", "ZOË", "NA", "other"]) == {
        "ZOË": {"Age_y": "31.5", "sex": "female", "condition": "Healthy"},
        "7": {"sex": "male", "condition": "Healthy"},
        "NA": {"Age_y": "40", "condition": "type 2"},
    }


def test_a_few_chinese_letters_are_not_taken_for_windows_text():
    text = "donor,sex,condition\nD01,female,healthy\nD02,male,disease\n堡戒斌凌,female,disease\n"
    assert list(read_donor_table(text.encode()).rows) == ["D01", "D02", "堡戒斌凌"]


def test_plinks_sexes_and_decimal_commas():
    table = read_donor_table(b"IID;SEX;bmi\na;1;21,5\nb;2;30\nc;0;\n")
    assert table.rows == {
        "a": {"sex": "male", "bmi": "21.5"},
        "b": {"sex": "female", "bmi": "30"},
        "c": {},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"who,sex\na,F\n", "No column is headed donor"),
        (b"donor,sex\na,0\nb,1\n", "The sex of a is '0'"),
        (b"donor,sex\na,F\na,M\n", "two rows"),
        (b"donor,sex\n,F\n", "names no donor"),
        (b"donor,age,age\na,1,2\n", "Several columns"),
        (b"donor;cells\na;1,234\n", "thousands"),
        (b"donor,sex\n", "no donors"),
    ],
)
def test_unclear_donor_tables_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_donor_table(text)


def test_the_column_run_is_a_finished_run_unless_it_must_be_the_name():
    assert read_sample_sheet(b"name,run\na,runs/1\n") == [Library("a", run="runs/1")]
    assert read_sample_sheet(b"run\nruns/a/\n") == [Library("a", run="runs/a/")]
    assert read_sample_sheet(b"run,bam\na,a.bam\n") == [Library("a", {"rna_bam": ["a.bam"]})]


@pytest.mark.parametrize("limits", [{"max_rho_rna": 2}, {"calls": 1}, {"min_n_rna": 0.5}])
def test_an_exception_is_a_possible_value_of_a_limit(limits):
    with pytest.raises(InputError, match=f"For a, {min(limits)}"):
        study_cutoffs(None, exceptions={"a": limits})
