"""The chaos driver's short scenario. `make chaos` runs the long ones."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import clean_environment


def chaos(*words, folder):
    return subprocess.run(
        [sys.executable, "-m", "chaos", *words],
        cwd=Path(__file__).parents[2],
        env=clean_environment(TMPDIR=str(folder)),
        capture_output=True,
        text=True,
    )


def test_the_promises_hold_while_each_part_is_harmed(tmp_path):
    trial = chaos("squall", folder=tmp_path)
    assert trial.returncode == 0, trial.stdout + trial.stderr


@pytest.mark.slow
def test_the_checks_catch_workers_that_run_calls_without_claiming_them(tmp_path):
    trial = chaos("hiccup", "--no-claims", folder=tmp_path)
    assert trial.returncode == 1
    assert "BROKEN  no call ran twice unless idempotent" in trial.stdout, trial.stderr
