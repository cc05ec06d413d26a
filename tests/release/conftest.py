import json
import shutil
from pathlib import Path

import pytest

from tests.service.fixtures import postgres  # noqa: F401


@pytest.fixture
def stored(tmp_path):
    """A copy of what 0.1.0 wrote: see make_fixtures.py."""
    archive = Path(__file__).with_name("stored-0.1.0.tar.xz")
    shutil.unpack_archive(archive, tmp_path / "stored", filter="data")
    return tmp_path / "stored"


@pytest.fixture
def answers(stored):
    """What 0.1.0 itself said of those files."""
    return json.loads((stored / "answers.json").read_text())
