"""A real disk that is small enough to fill."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from ambiscope.store.folders import BALLAST_BYTES
from tests.programs import program
from tests.service.processes import wait_until


@pytest.fixture
def small_disk():
    # Not under pytest's folder, which PostgreSQL's user cannot enter.
    with tempfile.TemporaryDirectory(prefix="ambiscope-disk-") as folder:
        mount = [program("mount"), "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("a small disk cannot be mounted here")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with pytest.raises(OSError, match="No space"), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


def wait_for_ballast(server):
    """It exists before it is written, and a part of it would be too little."""
    ballast = server.store.folders.ballast
    wait_until(lambda: ballast.exists() and ballast.stat().st_size == BALLAST_BYTES)
