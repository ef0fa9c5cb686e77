import asyncio
import os
import socket

import pytest

from tests.confinement.conftest import ORDINARY_USER_ID
from tests.support.stack import write_config
from toolq.errors import ConfigError
from toolq_cli.checkup import check_everything

SANDBOX = {"Read": ["input"], "Write": ["output"]}
ALLOWED_WORK = [
    "Path('input/table.csv').read_text()",
    "Path('output/new.txt').write_text('x') and Path('output/new.txt').read_text()",
    "os.makedirs('output/a/b') or os.rename('output/new.txt', 'output/a/new.txt')",
    "tempfile.TemporaryFile()",
    "Path.home().joinpath('.cache').mkdir()",
    "subprocess.check_output(['cat', 'input/table.csv'])",
    "subprocess.check_output([sys.executable, '-c', 'import sqlite3'])",
    "asyncio.run(asyncio.sleep(0))",
    "__import__('zoneinfo').ZoneInfo('Asia/Tokyo')",
    "ssl.create_default_context()",
    "Path('/proc/self/status').read_text()",
]
DENIED_ACCESS = [
    "Path('prices.csv').read_text()",
    "Path('.env').read_text()",
    "Path('../neighbour.txt').read_text()",
    "os.listdir('.')",
    "subprocess.check_output(['cat', 'prices.csv'])",
    "os.symlink('../prices.csv', 'output/link') or Path('output/link').read_text()",
    "os.link('input/table.csv', 'output/hard')",
    "Path('notes.txt').write_text('x')",
    "Path('input/table.csv').write_text('x')",
    "Path('tools/probe.py').write_text('x')",
    "os.remove('input/table.csv')",
    "os.truncate('prices.csv', 0)",
    "os.chmod('prices.csv', 0o777)",
    "os.fchmod(os.open('input/table.csv', os.O_RDONLY), 0o777)",
    "os.utime('prices.csv', (0, 0))",
    "Path(f'/proc/{os.getppid()}/cmdline').read_text()",
    "os.kill(os.getppid(), 0)",
    "resource.prlimit(os.getppid(), resource.RLIMIT_CORE, (0, 0))",
]


@pytest.fixture
def connections(project):
    """Yields an expression for each kind of socket, with a listener that it could reach."""
    path, abstract_name = str(project.root / "service.sock"), f"\0{project.root}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(path, family=socket.AF_UNIX),
        socket.create_server(abstract_name, family=socket.AF_UNIX),
    ):
        udp.bind(("127.0.0.1", 0))
        yield {
            "tcp": f"socket.create_connection({tcp.getsockname()})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({path!r})",
            "abstract": f"socket.socket(socket.AF_UNIX).connect({abstract_name!r})",
        }


@pytest.mark.parametrize(
    "machine",
    [
        {},
        {"user_id": ORDINARY_USER_ID},
        {"user_id": ORDINARY_USER_ID, "has_namespaces": False},
        {"has_namespaces": False, "abi_version": 6},
    ],
    ids=["own user", "ordinary user", "Landlock alone", "Linux 6.12"],
)
async def test_sandbox_allows_only_the_listed_paths(project, connections, machine):
    (project.root / "neighbour.txt").touch()
    await project.start({"Sandbox": SANDBOX, **project.restrict_python(**machine)})
    await project.assert_allowed(*ALLOWED_WORK)
    await project.assert_denied(*DENIED_ACCESS, *connections.values())
    if machine.get("has_namespaces", True):
        await project.assert_allowed("shutil.copy2('input/table.csv', 'output')")
        await project.assert_allowed("multiprocessing.Lock()")
    assert project.launcher.warnings == []


async def test_network_option_opens_the_network_but_no_local_socket(project, connections):
    await project.start({"Sandbox": {"Network": True}})
    await project.assert_allowed(connections["tcp"], connections["udp"])
    await project.assert_allowed("socket.getaddrinfo('localhost', 80)")
    await project.assert_denied(connections["unix"], connections["abstract"])


@pytest.mark.parametrize("has_namespaces", [True, False], ids=["namespaces", "Landlock alone"])
async def test_secrets_stay_hidden_inside_listed_paths(project, has_namespaces):
    sandbox = {"Read": [".toolq/secrets"], "Write": ["."]}
    await project.start(
        {"Sandbox": sandbox, **project.restrict_python(has_namespaces=has_namespaces)}
    )
    await project.assert_allowed("Path('prices.csv').write_text('x')", "os.listdir('.')")
    await project.assert_denied(
        *(f"open('{path}')" for path in (".env", "toolq.yaml", ".toolq/secrets/api_key"))
    )


async def test_node_mcp_and_built_in_hosts_run_in_a_sandbox(project):
    await project.start(
        {"Sandbox": SANDBOX}, has_built_ins=True, **project.add_node_and_mcp_plugins()
    )
    assert "42" in str(await project.call("calculator", expression="6 * 7"))
    assert await project.call("read_in_node", path="input/table.csv") == "node:1,2"
    assert await project.call("files_read", path="input/table.csv") == "1,2"
    assert "EACCES" in (await project.call("read_in_node", path="prices.csv"))["error"]["message"]
    assert await project.call("files_read", path="prices.csv") == "denied"


async def test_plugin_in_the_project_directory_does_not_expose_its_neighbours(project, monkeypatch):
    (project.directory / "tools/probe.py").rename(project.directory / "probe.py")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (project.directory, project.root))))
    await project.start({"Sandbox": {}}, PluginDirs=["."])
    await project.assert_denied("open('prices.csv')", "open('input/table.csv')")


@pytest.mark.parametrize("abi_version", [0, 5])
async def test_sandbox_that_cannot_be_enforced_is_refused(project, abi_version):
    pool = {"Sandbox": {}, **project.restrict_python(abi_version=abi_version)}
    with pytest.raises(ConfigError, match=r"pool default: Sandbox needs Linux 6\.12"):
        await project.start(pool)


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ({"Sandbox": {"Write": ["absent"]}}, r"Sandbox\.Write.*no such file or directory"),
        ({"Sandbox": {}, "Confine": False}, "Sandbox contradicts Confine: false"),
        ({"Sandbox": None}, "Sandbox: has no value"),
    ],
)
async def test_mistake_in_a_sandbox_is_refused(project, pool, message):
    with pytest.raises(ConfigError, match=message):
        await project.start(pool)


async def test_check_names_a_sandboxed_plugin_that_another_pool_imports(project):
    (project.directory / "vendor.py").write_text(
        "from toolq import tool\n@tool\ndef convert() -> None: ..."
    )
    write_config(
        project.directory,
        pools={"untrusted": {"Sandbox": {}}},
        tools={"evaluate": {"Pool": "untrusted"}},
        PluginDirs=["tools"],
        CustomTools=[{"Name": "convert", "Path": "vendor.py", "Pool": "untrusted"}],
    )
    paths = project.directory / "toolq.yaml", project.directory / ".toolq"
    report = await asyncio.to_thread(check_everything, *paths)
    [note] = [note for note in report.notes if note.startswith("pool")]
    assert note.startswith("pool untrusted: probe.py is also loaded by a pool with no Sandbox")
    assert report.problems == [] and "convert" in report.tools
