"""`examples/plugins`, run as its README says, on a machine without Node."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.formats.programs import PATH_WITHOUT_NODE
from tests.support.stack import Stack
from toolq.testing import Turn

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"
EQUATOR, POLE = {"latitude": 0, "longitude": 0}, {"latitude": 90, "longitude": 0}
CALLS = {
    "distance_km": ({"start": EQUATOR, "end": POLE}, "10008"),
    "add_to_list": ({"item": "tea"}, "Added tea."),
    "read_list": ({}, '["tea"]'),
    "checksum": ({"text": "a"}, hashlib.sha256(b"a").hexdigest()),
    "to_base64": ({"text": "é"}, "w6k="),
    "from_base64": ({"text": "w6k="}, "é"),
    "LoanPayment": (
        {"amount": 1000, "percent": 6},
        '{"success":true,"data":86.07,"message":"Due each month."}',
    ),
    "FormatMoney": ({"amount": 1234.5, "currency": "EUR"}, '{"success":true,"data":"€1,234.50"}'),
    "days_between": ({"start": "2024-02-01", "end": "2024-03-01"}, "29"),
    "weekday": ({"day": "2024-02-29"}, "Thursday"),
    "commonest_words": ({"text": "To be or not to be", "count": 2}, '{"to":2,"be":2}'),
    "colours_to_hex": ({"red": 255, "green": 128, "blue": 0}, "#ff8000"),
}


@pytest.fixture(scope="module")
def examples(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".toolq"))
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", "packages"]
    subprocess.run([*install, "./word-stats"], cwd=folder, check=True)
    env = {
        "PATH": PATH_WITHOUT_NODE,
        "PYTHONPATH": str(folder / "packages"),
        "OPENAI_BASE_URL": model.base_url,
    }
    with Stack(folder, env=env) as stack:
        yield stack


def test_all_load(examples):
    assert examples.http.get("/v1/tools").json()["errors"] == []
    assert examples.tools().keys() == {*CALLS, "calculator", "get_current_time"}


def test_all_run_through_the_loop(examples, model):
    script = model.script(Turn(calls=[(name, call[0]) for name, call in CALLS.items()]))
    examples.chat(script)
    assert script.results == [result for _, result in CALLS.values()]
