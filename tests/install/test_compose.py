"""`docker-compose.yml`, as Compose resolves it, with its services run as plain processes.

This needs no Docker engine, so it says nothing of the image, the mounts or the network.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from datetime import timedelta
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.support.api import KEY, Api
from tests.support.processes import Daemon, clean_environment, free_port
from tests.support.stack import Cluster
from tests.support.waiting import eventually
from toolq.config import load_config
from toolq.testing import Turn
from toolq_cli.stack.programs import installed, server_programs

ROOT = Path(__file__).parents[2]
REQUIRED = {
    "POSTGRES_PASSWORD": "secret0postgres",
    "REDIS_PASSWORD": "secret0redis",
    "TOOLQ_API_KEY": KEY,
    "TOOLQ_FLOWER_PASSWORD": "secret0flower",
    "TOOLQ_SECRET_KEY": "secret0seal",
}
MODEL_KEY = "secret0model"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def compose_config(tmp_path_factory):
    """Runs `docker compose config` with only these variables, and with the example as `.env`."""
    prefix = installed("Docker Compose", "docker-compose-5", ["docker-compose 5.*"])
    files = ["--file", ROOT / "docker-compose.yml", "--env-file", ROOT / "deploy/env.example"]
    command = [prefix / "bin/docker-compose", *files, "config", "--format", "json"]
    home = {"HOME": str(tmp_path_factory.mktemp("home"))}
    return lambda variables: subprocess.run(
        command, env=home | variables, capture_output=True, text=True, timeout=60
    )


def services_of(done):
    assert (done.returncode, done.stderr) == (0, "")
    # Its output is a Compose file again, so a dollar sign is still doubled.
    return json.loads(done.stdout.replace("$$", "$"))["services"]


def environment_of(service):
    return {name: value for name, value in service["environment"].items() if value is not None}


@pytest.fixture(scope="module")
def services(compose_config):
    return services_of(compose_config({**REQUIRED, "OPENAI_API_KEY": MODEL_KEY}))


class Container:
    """A service's command, environment and health check, with addresses and paths moved here."""

    def __init__(self, service, folder, ports):
        self._service, self._folder, self._ports = service, folder, ports
        self._mounts = {}
        folder.mkdir()
        for mount in service.get("volumes", ()):
            if mount["type"] == "bind":
                source, copy = Path(mount["source"]), folder / mount["target"].lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
                self._mounts[mount["target"]] = str(copy)
        self.command = [self._moved(word) for word in service["command"]]
        programs = [str(Path(sys.executable).parent), str(server_programs()), os.defpath]
        self._env = {name: self._moved(value) for name, value in environment_of(service).items()}
        self._env["PATH"] = os.pathsep.join(programs)

    def start(self):
        self.daemon = Daemon(self.command, cwd=self._folder, env=self._env)
        return self.daemon

    def run(self, *command):
        return subprocess.run(
            command,
            cwd=self._folder,
            env=clean_environment(**self._env),
            capture_output=True,
            text=True,
            timeout=60,
        )

    def check(self):
        form, *words = map(self._moved, self._service["healthcheck"]["test"])
        return self.run(*{"CMD": [], "CMD-SHELL": ["sh", "-c"]}[form], *words)

    def is_healthy(self):
        assert self.daemon.process.poll() is None, self.daemon.output
        return self.check().returncode == 0

    def _moved(self, text):
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|\b0\.0\.0\.0\b", "127.0.0.1", text)
        text = re.sub(r"\b\d+\b", lambda number: str(self._ports.get(number[0], number[0])), text)
        return self._mounts.get(text, text)


class Project(ExitStack):
    """All services but Postgres, whose part is played by a new database in the tests' own."""

    def __init__(self, compose_config, folder, stack, model):
        super().__init__()
        self.database = Cluster(folder, stack).database
        postgres = urlsplit(self.database)
        variables = {
            **REQUIRED,
            "POSTGRES_PASSWORD": postgres.password,
            "POSTGRES_DB": postgres.path.lstrip("/"),
            "OPENAI_API_KEY": MODEL_KEY,
            "OPENAI_BASE_URL": model.base_url,
        }
        self._services = services_of(compose_config(variables))
        self._ports = {port: free_port() for port in ("6379", "8000", "5555")}
        self._ports["5432"] = postgres.port
        self.containers = {
            name: Container(service, folder / name, self._ports)
            for name, service in self._services.items()
        }

    def up(self):
        """Starts each service once its `depends_on` is met, and waits until all are healthy."""
        needs = {name: service.get("depends_on", {}) for name, service in self._services.items()}
        running = []
        for name in TopologicalSorter(needs).static_order():
            for other, need in needs[name].items():
                self._wait_for(self.containers[other], need["condition"])
            if name != "postgres":
                self.enter_context(self.containers[name].start())
                running += [self.containers[name]] * ("healthcheck" in self._services[name])
        for container in running:
            eventually(container.is_healthy, within=90)

    def published_port(self, name):
        [port] = self._services[name]["ports"]
        return self._ports[str(port["target"])]

    def _wait_for(self, container, condition):
        if condition == "service_healthy":
            eventually(lambda: container.check().returncode == 0)
        elif condition == "service_completed_successfully":
            assert container.daemon.process.wait(60) == 0, container.daemon.output


@pytest.fixture(scope="module")
def project(compose_config, tmp_path_factory, stack, model):
    with Project(compose_config, tmp_path_factory.mktemp("compose"), stack, model) as project:
        project.up()
        yield project


@pytest.fixture(scope="module")
def api(project):
    api = Api(project.published_port("orchestrator"), project.database)
    eventually(lambda: {"calculator", "count_primes"} <= api.tools().keys())
    return api


def test_it_refuses_to_resolve_with_no_passwords(compose_config):
    done = compose_config({})
    assert done.returncode != 0 and "set it in .env" in done.stderr


@pytest.mark.parametrize("name", REQUIRED)
def test_no_password_has_a_default(compose_config, name):
    done = compose_config({other: REQUIRED[other] for other in REQUIRED.keys() - {name}})
    assert done.returncode != 0 and f"required variable {name} is missing" in done.stderr


def test_each_service_gets_only_the_secrets_that_it_needs(services):
    postgres, redis, key, flower, seal = REQUIRED.values()
    secrets = [postgres, redis, key, flower, seal, MODEL_KEY]
    given = {
        name: {secret for secret in secrets if secret in json.dumps(service)}
        for name, service in services.items()
    }
    assert given == {
        "postgres": {postgres},
        "redis": {redis},
        "migrate": {postgres},
        "orchestrator": {postgres, redis, key, seal, MODEL_KEY},
        "worker-default": {postgres, redis, seal},
        "worker-heavy": {postgres, redis, seal},
        "flower": {redis, flower},
    }


@pytest.mark.parametrize(
    ("variable", "also_for"), [("OTEL_EXPORTER_OTLP_HEADERS", []), ("TOOLQ_LOG_FORMAT", ["flower"])]
)
def test_settings_of_logs_and_traces_are_passed_on_if_set(
    compose_config, services, variable, also_for
):
    def having_it(services):
        return {name for name, service in services.items() if variable in environment_of(service)}

    with_it = services_of(compose_config({**REQUIRED, variable: "set"}))
    assert having_it(with_it) == {"orchestrator", "worker-default", "worker-heavy", *also_for}
    assert having_it(services) == set()


def test_the_database_url_is_that_of_the_postgres_service(services):
    url = "postgresql://{POSTGRES_USER}:{POSTGRES_PASSWORD}@postgres:5432/{POSTGRES_DB}"
    expected = url.format_map(services["postgres"]["environment"])
    assert services["migrate"]["environment"]["TOOLQ_DATABASE_URL"] == expected


def test_only_the_api_and_flower_are_published_and_only_on_loopback(services):
    published = [
        (name, port["host_ip"])
        for name, service in sorted(services.items())
        for port in service.get("ports", ())
    ]
    assert published == [("flower", "127.0.0.1"), ("orchestrator", "127.0.0.1")]


def test_mounts_from_the_checkout_are_read_only(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", ())]
    assert {mount.get("read_only") for mount in mounts if mount["type"] == "bind"} == {True}


def test_each_pool_has_a_worker_and_all_have_time_to_drain(services):
    config = load_config(ROOT / "deploy/toolq.yaml")
    for name in ["orchestrator", *(f"worker-{pool}" for pool in config.pools)]:
        minutes, seconds = re.fullmatch(
            r"(\d+)m(\d+)s", services[name]["stop_grace_period"]
        ).groups()
        grace = timedelta(minutes=int(minutes), seconds=int(seconds))
        assert grace >= config.tool_system.drain_timeout + timedelta(seconds=10)


def test_the_build_context_has_all_that_the_wheel_is_built_from():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = pyproject["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", "constraints.txt", pyproject["project"]["readme"], *packages}
    assert needed <= set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.M))


def test_a_conversation_calls_a_tool_in_each_pool(api, model):
    calls = [("calculator", {"expression": "6*7"}), ("count_primes", {"below": 100})]
    script = model.script(Turn(calls=calls), Turn("42 and 25."))

    assert api.chat(script).choices[0].message.content == "42 and 25."
    product, primes = map(json.loads, script.results)
    assert (str(product["result"]), primes) == ("42", 25)
    assert MODEL_KEY in model.keys_seen


@pytest.mark.parametrize(
    ("pool", "tool", "arguments"),
    [("default", "calculator", {"expression": "1+1"}), ("heavy", "count_primes", {"below": 10})],
)
def test_flower_shows_a_call_on_its_pools_worker(project, api, pool, tool, arguments):
    url = f"http://127.0.0.1:{project.published_port('flower')}"
    with httpx2.Client(base_url=url, trust_env=False, timeout=30) as flower:
        assert flower.get("/api/tasks").status_code == 401
        flower.auth = ("admin", REQUIRED["TOOLQ_FLOWER_PASSWORD"])
        eventually(lambda: flower.get("/api/workers?status=1").json())
        call = api.call(tool, **arguments)["id"]

        def finished():
            task = flower.get("/api/tasks").json().get(call)
            return task and task["state"] == "SUCCESS" and task

        task = eventually(finished)
    assert task["name"] == tool and task["worker"].startswith(f"{pool}-")


def test_commands_work_inside_the_orchestrators_container(project):
    orchestrator = project.containers["orchestrator"]
    assert orchestrator.run("toolq", "call", "count_primes", "1000").stdout == "168\n"
    key = orchestrator.run("toolq", "keys", "create", "shop").stdout.strip()
    shop = Api(project.published_port("orchestrator"), project.database, key)
    assert shop.result("count_primes", below=3) == 1


def test_a_frozen_worker_is_unhealthy_while_the_other_is_not(project):
    frozen = project.containers["worker-heavy"]
    frozen.daemon.process.send_signal(signal.SIGSTOP)
    try:
        check = frozen.check()
        assert check.returncode == 1 and "pool heavy" in check.stderr
        assert project.containers["worker-default"].is_healthy()
    finally:
        frozen.daemon.process.send_signal(signal.SIGCONT)
    eventually(frozen.is_healthy)


@pytest.mark.parametrize("name", ["orchestrator", "worker-default", "flower"])
def test_a_service_ends_cleanly_on_sigterm_and_is_healthy_only_while_it_runs(project, name):
    container = project.containers[name]
    assert container.daemon.stop(signal.SIGTERM) == 0
    check = container.check()
    assert check.returncode == 1 and "Traceback" not in check.stderr

    project.enter_context(container.start())
    eventually(container.is_healthy)
