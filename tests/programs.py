"""Optional programs. A test that needs one skips unless it is there and can start."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from hatch_build import has_suitable_node

FRONTEND = Path(__file__).parents[1] / "frontend"


def working(name, *probe, folder=None):
    """The program's path, if it can print its version. A stub or a broken install cannot."""
    path = shutil.which(name, path=folder or f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        return None
    try:
        subprocess.run([path, *(probe or ["--version"])], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return path


def program(name, *probe):
    return working(name, *probe) or pytest.skip(f"{name} is not installed, or does not start")


def compose():
    """The command of Docker Compose 2 or later. Version 1 has no `config --format`."""
    for name, *words in (["docker", "compose"], ["docker-compose"]):
        if path := working(name, *words, "version", "--format", "json"):
            return [path, *words]
    return pytest.skip("Docker Compose is not installed")


def chromium():
    """The headless shell is the same engine without a window's own pages, which cost more."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = filter(None, map(working, names))
    return next(found, None) or pytest.skip("Chromium is not installed, or does not start")


def postgres_programs():
    """A folder with the server and its tools. Some packages of the client bring `initdb` alone."""
    on_path = shutil.which("initdb")
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    needed = ("postgres", "initdb", "pg_isready", "pg_dump", "pg_restore")
    for folder in [Path(on_path).resolve().parent, *folders] if on_path else folders:
        if all(working(name, folder=folder) for name in needed):
            return folder
    return pytest.skip("PostgreSQL is not installed")


def npm():
    """npm, on a Node that Vite runs on. Without one, the install borrowed a Node for itself."""
    if not (has_suitable_node() and (FRONTEND / "node_modules" / ".package-lock.json").exists()):
        pytest.skip("npm, a recent Node or the page's packages are not installed")
    return program("npm")
