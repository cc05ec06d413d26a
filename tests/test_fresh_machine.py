"""The suite itself must run where optional programs are absent or only half there."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests import programs

CHANCE = """
import os, pytest

@pytest.mark.parametrize("content", [os.urandom(8), os.urandom(8)])
def test_it(content): ...
"""


def test_ids_do_not_depend_on_bytes(tmp_path):
    (tmp_path / "test_chance.py").write_text(CHANCE)
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--co", "-q", tmp_path]
    listed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    assert "test_it[content0]" in listed and "test_it[content1]" in listed


@pytest.mark.parametrize(
    ("script", "need"),
    [
        ('#!/bin/sh\n[ "$1" = --version ]', programs.compose),
        ("#!/bin/sh\necho 'requires the chromium snap'; exit 1", programs.chromium),
        ("#!/no/such/interpreter", partial(programs.program, "samtools")),
    ],
    ids=["docker without compose", "a stub", "a broken install"],
)
def test_a_program_that_is_half_there_skips(tmp_path, monkeypatch, script, need):
    for name in ("docker", "docker-compose", "chromium", "samtools"):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(pytest.skip.Exception, match="not installed"):
        need()
