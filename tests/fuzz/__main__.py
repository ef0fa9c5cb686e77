"""Runs Schemathesis against a stack of its own. Takes its path, and options for its `run`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fuzz.model import ObligingModel
from tests.support.api import KEY
from tests.support.processes import clean_environment
from tests.support.stack import Stack, write_config

HERE = Path(__file__).resolve().parent
# The limits come last, since one block would keep every later request from the tools.
PASSES = (["--exclude-path", "/v1/limits"], ["--include-path", "/v1/limits"])
RUNS = "SELECT kind, status, count(*) FROM runs GROUP BY 1, 2 ORDER BY 1, 2"


def fuzz(schemathesis, stack, options):
    command = [Path(schemathesis).resolve(), "--config-file", HERE / "schemathesis.toml", "run"]
    target = [f"{stack.url}/openapi.json", "--url", stack.url]
    environment = clean_environment(TOOLQ_API_KEY=KEY)
    return subprocess.call([*command, *target, *options], cwd=stack.folder, env=environment)


def main(schemathesis, *options):
    with TemporaryDirectory() as name, ObligingModel() as model:
        folder = Path(name)
        folder.chmod(0o755)  # Root's Postgres runs as another user.
        server = {"BaseUrl": model.base_url, "Name": model.name}
        write_config(folder, model=server, PluginDirs=[str(HERE / "plugins")])
        with Stack(folder) as stack:
            failed = [fuzz(schemathesis, stack, [*paths, *options]) for paths in PASSES]
            print("How far the requests got:", *stack.sql(RUNS), sep="\n")
        # A fault in a stream or in a background run comes after the status, and is only logged.
        return any(failed) or "Traceback" in stack.daemon.output


sys.exit(main(*sys.argv[1:]))
