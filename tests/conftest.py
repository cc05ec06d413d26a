import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# Neither changes a result. The collector would walk the libraries' objects over and over, and
# OpenBLAS's idle threads would spin, here and in each program that a test starts.
gc.set_threshold(50_000)
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
LONGEST = ("browser", "service", "model", "study", "expression", "exports", "surface", "qc")


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public test data is not in ../shared/data")
    return PUBLIC_DATA


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """In a parallel run, a folder goes to one worker, so that its servers and pools are made once.
    The longest go first."""
    if not hasattr(config, "workerinput"):
        return
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    place = {folder: at for at, folder in enumerate(LONGEST, -len(LONGEST))}
    items.sort(key=lambda item: place.get(item.path.parent.name, 0))


def pytest_make_parametrize_id(val, argname):
    """Parallel runs must collect the same ids, and bytes may hold the time, as gzip's do."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """With AMBISCOPE_NO_SKIPS set, a missing program fails its tests instead of hiding them."""
    report = yield
    public_data_absent = "public_data" in item.fixturenames and not PUBLIC_DATA.is_dir()
    if report.skipped and os.environ.get("AMBISCOPE_NO_SKIPS") and not public_data_absent:
        report.outcome = "failed"
        report.longrepr = f"Skipped, but AMBISCOPE_NO_SKIPS is set: {report.longrepr}"
    return report
