"""`toolq up` for one test or for many, and single parts on stores of their own."""

import json
import secrets
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psutil
import yaml

from tests.support.api import KEY, Api, sql
from tests.support.processes import TOOLQ, Daemon, free_port, ignoring_sigint, toolq
from tests.support.waiting import eventually

PLUGINS = Path(__file__).parents[1] / "plugins"
_free_redis_databases = list(range(1, 16))


def write_config(
    folder,
    *,
    pools=None,
    tools=None,
    model=None,
    models=None,
    services=None,
    sections=None,
    **tool_system,
):
    """Keywords are those of `ToolSystem`. The plugins are the tests' own, unless they say else."""
    defaults = {"PluginDirs": [str(PLUGINS)], "MaxToolsPerRequest": 100}
    config = {
        "Model": model,
        "Models": models,
        "Pools": pools,
        "Services": services,
        **(sections or {}),
        "ToolSystem": {**defaults, **tool_system, "Tools": tools},
    }
    (folder / "toolq.yaml").write_text(yaml.safe_dump(config))


class Stack(Api):
    def __init__(self, folder, *, flower=False, env=None, options=()):
        self.folder = folder
        self.port = free_port()
        self.env = {"TOOLQ_API_KEY": KEY, **(env or {})}
        flower_options = ["--flower-port", free_port()] if flower else ["--no-flower"]
        self.command = [TOOLQ, "up", "--port", self.port, *flower_options, *options]

    def __enter__(self):
        self.daemon = Daemon(ignoring_sigint(self.command), cwd=self.folder, env=self.env)
        try:
            eventually(lambda: self.daemon.says("toolq is up"), within=150)
            status = self.status()
        except BaseException:
            self.daemon.stop()
            raise
        self.broker, self.flower_url = status["broker"], status["flower"]
        super().__init__(self.port, status["database"])
        return self

    def __exit__(self, *_):
        self.daemon.stop()
        print(self.daemon.output[-20_000:])

    def toolq(self, *words, **options):
        return toolq(*words, cwd=self.folder, **options)

    def status(self):
        return json.loads(self.toolq("status", "--json").stdout)

    def pids(self, role):
        return [process["pid"] for process in self.status()["processes"] if process["role"] == role]

    def descendants(self):
        return [child.pid for child in psutil.Process(self.daemon.pid).children(recursive=True)]

    def flower(self, path, method="GET", **options):
        return httpx2.request(
            method, self.flower_url + path, trust_env=False, timeout=30, **options
        )


class Cluster(ExitStack):
    """Parts that are started one by one, on a new database in another stack's Postgres."""

    def __init__(self, folder, stores, *, env=None, joins=False):
        """If it `joins`, it has the stack's own database and broker."""
        super().__init__()
        self.folder, self.database, self.broker = folder, stores.database, stores.broker
        if not joins:
            name = f"test_{secrets.token_hex(4)}"
            sql(stores.database, f"CREATE DATABASE {name}")
            self.database = f"{stores.database.rpartition('/')[0]}/{name}"
            self.broker = f"{stores.broker.rpartition('/')[0]}/{self._take_redis_database()}"
        urls = {"TOOLQ_DATABASE_URL": self.database, "TOOLQ_BROKER_URL": self.broker}
        self.env = {**urls, "TOOLQ_API_KEY": KEY, **(env or {})}

    def _take_redis_database(self):
        number = _free_redis_databases.pop(0)
        self.callback(_free_redis_databases.append, number)
        return number

    def service(self, name, api):
        """The same orchestrator, with a new key of this service."""
        key = self.toolq("keys", "create", name).stdout.strip()
        return Api(api.url.rpartition(":")[2], self.database, key)

    def toolq(self, *words, **options):
        return toolq(*words, cwd=self.folder, env=self.env, **options)

    def start(self, *words, env=None):
        env = {**self.env, **(env or {})}
        return self.enter_context(
            Daemon(ignoring_sigint([TOOLQ, *words]), cwd=self.folder, env=env)
        )

    def worker(self, pool="default", **options):
        worker = self.start("worker", "--pool", pool, **options)
        eventually(lambda: worker.says(f"pool {pool} serves"))
        return worker

    def orchestrator(self, **options):
        port = free_port()
        api = Api(port, self.database)
        api.daemon = self.start("serve", "--port", port, **options)
        eventually(lambda: api.daemon.says("Serving") and api.is_ready())
        return api
