"""Two tiny studies, each run once: twelve libraries of RNA, and two multiomes."""

import pandas as pd
import pytest

import ambiscope
from ambiscope.core.simulation import STUDY_PRESETS
from ambiscope.core.simulation.study import DONOR_TABLE, SHEET, simulate_study
from benchmarks.study_accuracy import finished_study

TWELVE = STUDY_PRESETS["study"].but(nuclei=300, empties=1200, genes=400, cell_types=3)
MULTIOME = STUDY_PRESETS["demo-study"].but(
    **dict.fromkeys(("swaps", "dropouts", "strangers", "wrong_sexes"), 0),
    **{"libraries": 2, "people": 6, "donors": 3, "nuclei": 80, "empties": 600},
    **{"genes": 300, "peaks": 300, "cell_types": 2},
)


class Simulated:
    def __init__(self, simulate, scenario, folder):
        self.files, self.out = folder / "files", folder / "study"
        simulate(scenario, 1, self.files)
        self.sheet = pd.read_csv(self.files / SHEET, sep="\t").set_index("name")
        self.study = ambiscope.run_study(
            self.files / SHEET, out=self.out, donor_table=self.files / DONOR_TABLE, threads=1
        )

    def sheet_of_runs(self, path, names, columns=("vcf", "donors"), **more):
        """A sheet that names some of the finished runs."""
        sheet = self.sheet.loc[list(names), list(columns)]
        for column in sheet.columns.drop("donors", errors="ignore"):
            sheet[column] = [self.files / file for file in sheet[column]]
        runs = [self.out / "libraries" / name for name in names]
        sheet.assign(**{"run": runs} | more).to_csv(path, sep="\t")
        return path


@pytest.fixture(scope="session")
def twelve(tmp_path_factory):
    return Simulated(finished_study, TWELVE, tmp_path_factory.mktemp("twelve"))


@pytest.fixture(scope="session")
def multiome(tmp_path_factory):
    return Simulated(simulate_study, MULTIOME, tmp_path_factory.mktemp("multiome"))
