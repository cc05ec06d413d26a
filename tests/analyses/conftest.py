import pytest

from ambiscope.core.simulation import PRESETS
from benchmarks.simulated_runs import simulated_run

POOL = PRESETS["links"].but(
    nuclei=700, depth=2500, genes=400, peaks=400, links=40, donors=4, skew=2, empties=5000,
    sex_genes=True, ambient="medium", ambient_by="donor",
)  # fmt: skip


@pytest.fixture(scope="session")
def multiome(tmp_path_factory):
    return simulated_run(tmp_path_factory.mktemp("multiome"), POOL, 4117)
