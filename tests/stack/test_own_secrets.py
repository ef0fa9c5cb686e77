"""toolq's own secrets, on the shared stack, whose model key comes from a variable."""

from urllib.parse import urlsplit

import psutil

from tests.support.api import KEY
from tests.support.waiting import eventually


def get_secrets(stack):
    stored = [path.read_text() for path in (stack.folder / ".toolq/secrets").iterdir()]
    assert urlsplit(stack.database).password in stored
    return [*stored, KEY, stack.env["MODEL_KEY"]]


def test_tool_cannot_read_the_stacks_secrets(stack):
    [worker_pid, *_] = stack.pids("worker")
    for path in (".toolq/secrets/secret_key", "toolq.yaml", f"/proc/{worker_pid}/environ"):
        assert (stack.folder / path).read_bytes()
        assert stack.call("read_file", path=path)["error"]["code"] == "tool_error"


def test_copies_of_the_secrets_are_redacted_from_all_that_a_tool_emits(stack, tmp_path):
    secrets = get_secrets(stack)
    (path := tmp_path / "copy.txt").write_text(" ".join(secrets))
    expected = " ".join(["[redacted]"] * len(secrets))

    reply = stack.call("read_file", path=str(path))
    [file] = reply["files"]
    assert reply["result"]["text"] == expected == stack.http.get(file["url"]).text
    eventually(lambda: stack.daemon.says(f"[{reply['id']}] {expected}"))
    assert stack.result("echo", text=KEY) == "[redacted]"


def test_only_orchestrators_inherit_the_model_key_and_the_admin_keys(stack):
    names = {"MODEL_KEY", "TOOLQ_API_KEY", "TOOLQ_STACK_KEY", "GREET_TOKEN"}
    inherited = {
        process["role"]: names & psutil.Process(process["pid"]).environ().keys()
        for process in stack.status()["processes"]
        if process["role"] not in ("postgres", "redis")
    }
    assert inherited == {
        "orchestrator": names,
        "worker": {"GREET_TOKEN"},
        "flower": {"GREET_TOKEN"},
    }
