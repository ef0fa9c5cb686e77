"""The wheel, installed as a user would install it, far from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.api import KEY, Api
from tests.support.processes import Daemon, clean_environment, free_port
from tests.support.waiting import eventually, is_gone
from toolq.testing import Turn

ROOT = Path(__file__).parents[2]
# The install compiles nothing, so without this each process would compile all that it imports.
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
PLUGIN = '''
import toolq

@toolq.tool
def origin() -> str:
    """Tells which copy of toolq runs this plugin."""
    return toolq.__file__
'''


def run(*command, cwd):
    env = clean_environment(**KEEP_BYTECODE)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def venv(tmp_path):
    venv, dist = tmp_path / "venv", tmp_path / "dist"
    # By way of the sdist, as for a release.
    run(sys.executable, "-m", "build", "--outdir", dist, ROOT, cwd=tmp_path)
    [wheel] = dist.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", wheel, cwd=tmp_path)
    return venv


@pytest.fixture
def project(tmp_path):
    """A user's folder, with packages that have the names of two of toolq's."""
    files = {
        "server-tools/origin.py": PLUGIN,
        "workers/__init__.py": "raise RuntimeError('the wrong workers')",
        "migrations/__init__.py": "raise RuntimeError('the wrong migrations')",
    }
    for name, source in files.items():
        path = tmp_path / "project" / name
        path.parent.mkdir(parents=True)
        path.write_text(source)
    return tmp_path / "project"


@pytest.mark.slow
@pytest.mark.timeout(600)  # A new machine downloads every package first.
def test_the_wheel_runs_the_main_job_beside_packages_with_our_names(venv, project, model):
    toolq, port = venv / "bin/toolq", free_port()
    command = [toolq, "up", "--port", port, "--flower-port", free_port()]
    env = {"TOOLQ_API_KEY": KEY, "OPENAI_BASE_URL": model.base_url, **KEEP_BYTECODE}
    script = model.script(
        Turn(calls=[("calculator", {"expression": "(15 * 27) / 3"}), ("origin", {})]),
        Turn("It is 135."),
    )

    with Daemon(command, cwd=project, env=env) as up:
        eventually(lambda: up.says("toolq is up"), within=150)
        status = json.loads(run(toolq, "status", "--json", cwd=project))
        api = Api(port, status["database"])

        assert api.chat(script).choices[0].message.content == "It is 135."
        quotient, origin = script.results
        assert str(json.loads(quotient)["result"]) == "135"
        assert Path(origin).is_relative_to(venv)
        assert api.http.get("/console/static/main.js").status_code == 200
        recorded = api.sql("SELECT tool FROM tool_calls ORDER BY tool")
        assert recorded == [{"tool": "calculator"}, {"tool": "origin"}]
        assert "Asia/Tokyo" in run(
            toolq, "call", "get_current_time", "timezone=Asia/Tokyo", cwd=project
        )

        children = psutil.Process(up.pid).children(recursive=True)
        assert up.stop() == 0
    eventually(lambda: all(is_gone(child.pid) for child in children))
    assert "Traceback" not in up.output
