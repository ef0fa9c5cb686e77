"""Every file of `examples/clients`."""

import os
import runpy
import subprocess
from functools import partial

import pytest

from tests.clients.shop import IN_STOCK, PRICE, REFUND, REFUNDED, STOCK
from tests.support.processes import clean_environment
from toolq.testing import Turn
from toolq_cli.stack.programs import node_programs

HOW_MANY = "How many teapots do we have?"
COUNTING = Turn(calls=[STOCK]), Turn("We have twelve.")


def output_of(*command, env):
    done = subprocess.run(
        command, env=clean_environment(**env), capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["python", "javascript", "curl"])
def run(request, site, shop, javascript, monkeypatch, capsys):
    """Gives the lines that an example prints."""

    def in_this_process(path):
        """Where `openai`, which takes a second to import, is loaded already."""
        monkeypatch.setattr(os, "environ", clean_environment(**shop))
        runpy.run_path(path)
        return capsys.readouterr().out

    interpreter, suffix = {
        "python": (in_this_process, "py"),
        "javascript": (partial(output_of, node_programs() / "node", env=shop), "mjs"),
        "curl": (partial(output_of, "bash", env=shop), "sh"),
    }[request.param]
    return lambda name: interpreter(f"{site.folder}/{request.param}/{name}.{suffix}").splitlines()


def test_response(run, model):
    model.script(*COUNTING, question=HOW_MANY)

    assert run("response") == [f"stock gave {IN_STOCK}", "We have twelve."]


def test_conversation(run, model):
    model.script(*COUNTING, Turn("Then seven."), question=HOW_MANY)

    items = "message mcp_call message message message"
    assert run("conversation") == ["We have twelve.", "Then seven.", items]


def test_background(run, model):
    model.script(*COUNTING, Turn(calls=[STOCK]), Turn("Still twelve."), question=HOW_MANY)

    assert run("background") == ["We have twelve.", "Still twelve."]


def test_approval(run, model):
    script = model.script(
        Turn(calls=[REFUND]), Turn("It is paid back."), question="Please refund order 1042."
    )

    assert run("approval") == ['Approving refund {"order": 1042}', "It is paid back."]
    assert script.results == [REFUNDED]


def test_own_function(run, model):
    script = model.script(
        Turn(calls=[PRICE, STOCK]), Turn("210."), question="What are all our teapots worth?"
    )

    assert run("own_function") == ["210."]
    assert script.results == ["17.5", IN_STOCK]


@pytest.mark.parametrize("run", ["python", "javascript"], indirect=True)
def test_webhook(run, model):
    model.script(*COUNTING, question=HOW_MANY)

    assert run("webhook") == ["We have twelve."]
