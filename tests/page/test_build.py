"""The page reaches every kind of install, and its API types are those of the server."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from ambiscope.server.app import api
from tests.programs import FRONTEND, npm

ROOT = Path(__file__).parents[2]

SHOW_PAGE = """
import re, sys
from fastapi.testclient import TestClient
from ambiscope.server import app
from ambiscope.store.config import Config
from ambiscope.store.database import open_store

store = open_store(Config(data_dir="data", database_url=None, broker_url=None))
client = TestClient(app.create_app(store), "http://localhost")
script = re.search(r'src="\\.(/assets/.+?\\.js)"', client.get("/").text)[1]
print(app.STATIC, "Try the demo" in client.get(script).text)
"""


def build(source, kind, **environment):
    command = [sys.executable, "-m", "hatchling", "build", "--target", kind]
    subprocess.run(command, cwd=source, env=os.environ | environment, check=True)
    (built,) = (source / "dist").iterdir()
    return built


def test_a_wheel_from_the_sdist_serves_the_page_and_needs_no_node(tmp_path):
    npm()  # which makes the sdist
    source = tmp_path / "source"
    for name in ("backend", "worker", "frontend"):
        built = shutil.ignore_patterns("node_modules", "static", "__pycache__")
        shutil.copytree(ROOT / name, source / name, ignore=built)
    for file in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(file, source)
    # The packages that are here already, which look current, so that nothing is downloaded.
    (source / "frontend" / "node_modules").symlink_to(FRONTEND / "node_modules")
    os.utime(source / "frontend" / "package-lock.json", (0, 0))

    with tarfile.open(build(source, "sdist")) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    (unpacked,) = (tmp_path / "sdist").iterdir()
    with zipfile.ZipFile(build(unpacked, "wheel", PATH="")) as wheel:
        wheel.extractall(tmp_path / "installed")

    environment = {"PYTHONPATH": str(tmp_path / "installed")}
    shown = subprocess.check_output(
        [sys.executable, "-c", SHOW_PAGE], cwd=tmp_path, env=environment
    )
    assert shown.decode().strip() == f"{tmp_path}/installed/ambiscope/server/static True"


def test_the_generated_api_types_are_current():
    command = [npm(), "run", "--silent", "api:types"]
    schema = json.dumps(api().openapi())
    fresh = subprocess.check_output(command, cwd=FRONTEND, input=schema, text=True)
    kept = (FRONTEND / "src" / "api" / "schema.d.ts").read_text()
    is_current = fresh == kept  # pytest would take minutes to explain the difference
    assert is_current, "Run `npm run api` in frontend/."


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (FRONTEND / "package-lock.json").read_text()
