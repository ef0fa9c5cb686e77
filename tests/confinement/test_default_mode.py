import asyncio
import os
import socket
import tempfile
from pathlib import Path

import pytest

from tests.confinement.conftest import ORDINARY_USER_ID
from toolq.config import load_config
from toolq_cli.site import Site
from workers.hosts import confinement_policy

SECRET_FILES = (".toolq/secrets/api_key", "toolq.yaml", "toolq.yaml~", ".env", ".env.production")
SECRET_ACCESS = [
    template.format(path=path)
    for path in SECRET_FILES
    for template in (
        "Path('{path}').read_text()",
        "Path('{path}').write_text('overwritten')",
        "os.truncate('{path}', 0)",
        "os.remove('{path}')",
        "os.rename('{path}', 'output/moved')",
        "os.rename('output/old.txt', '{path}')",
        "os.link('{path}', 'output/link') or Path('output/link').read_text()",
        "Path('/proc/self/cwd/{path}').read_text()",
        "subprocess.check_output(['cat', '{path}'])",
    )
] + [
    "Path('.toolq/planted').write_text('x')",
    "os.rename('.toolq', 'moved')",
    "os.rename(os.getcwd(), os.getcwd() + '-moved')",
    "os.rename(Path.cwd().parent, f'{Path.cwd().parent}-moved')",
    "subprocess.check_output(['sh', '-c', 'umount .toolq; cat .toolq/secrets/api_key'])",
]
ORDINARY_WORK = [
    "Path('prices.csv').read_text()",
    "os.listdir('.')",
    "Path('output/new.txt').write_text('x') and Path('output/new.txt').read_text()",
    "os.rename('output/new.txt', 'input/new.txt')",
    "os.rename(tempfile.mkstemp()[1], 'output/temporary')",
    "Path(os.devnull).write_text('x')",
    "multiprocessing.Lock()",
    "(child := subprocess.Popen(['sleep', '60'])).kill() or child.wait()",
    "Path('/proc/self/status').read_text()",
]
USERS = pytest.mark.parametrize("user_id", [0, ORDINARY_USER_ID], ids=["root", "ordinary user"])


def get_process_access(pid):
    return [
        f"Path('/proc/{pid}/environ').read_bytes()",
        f"open('/proc/{pid}/mem', 'rb')",
        f"os.readlink('/proc/{pid}/cwd')",
    ]


async def wait_until_denied(project, expression):
    async with asyncio.timeout(30):
        while await project.evaluate(expression) != "denied":
            await asyncio.sleep(0.01)


@USERS
@pytest.mark.parametrize("has_namespaces", [True, False], ids=["namespaces", "Landlock alone"])
async def test_host_keeps_ordinary_access_and_loses_the_rest(project, user_id, has_namespaces):
    await project.start(project.restrict_python(user_id=user_id, has_namespaces=has_namespaces))
    sibling = await project.start_host()
    await project.start_host()
    await project.assert_denied(*SECRET_ACCESS)
    zygote_pid = await project.evaluate("os.getppid()")
    for pid in (project.start_bystander(), sibling.pid, zygote_pid):
        await project.assert_denied(*get_process_access(pid), f"os.kill({pid}, 0)")
    assert (project.directory / ".env").read_text() == "secret"

    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"socket.create_connection({server.getsockname()})"
        await project.assert_allowed(*ORDINARY_WORK, connect)
    create_file = "Path('notes.txt').write_text('x') and Path('notes.txt').read_text()"
    if has_namespaces:
        assert (await project.evaluate(create_file), project.launcher.warnings) == ("x", [])
    else:
        await project.assert_denied(create_file)
        [warning] = project.launcher.warnings
        assert f"can't create files directly in {project.directory}" in warning


async def test_landlock_alone_restricts_nothing_in_a_separate_working_directory(project):
    pool = project.restrict_python(has_namespaces=False)
    await project.start(pool, WorkingDirectory="output")
    await project.assert_allowed("Path('new').write_text('x') and Path('new').read_text()")
    await project.assert_denied(*(f"Path('../{path}').read_text()" for path in SECRET_FILES))
    assert project.launcher.warnings == []


@pytest.mark.parametrize("abi_version", [0, 4])
async def test_mounts_hide_the_secrets_on_an_older_kernel(project, abi_version):
    await project.start(project.restrict_python(abi_version=abi_version))
    await project.assert_denied(*SECRET_ACCESS, *get_process_access(project.start_bystander()))
    await project.assert_allowed(*ORDINARY_WORK)
    [warning] = project.launcher.warnings
    assert "can signal toolq's processes" in warning


async def test_kernel_with_neither_mechanism_starts_and_names_the_gaps(project):
    await project.start(project.restrict_python(has_namespaces=False, abi_version=0))
    await project.assert_allowed(*ORDINARY_WORK, "Path('.env').read_text()")
    files_warning, processes_warning = project.launcher.warnings
    assert "can read and change the data directory" in files_warning
    assert "can signal toolq's processes" in processes_warning


async def test_node_and_mcp_hosts_are_confined(project):
    await project.start(**project.add_node_and_mcp_plugins())
    assert await project.call("read_in_node", path="prices.csv") == "node:tea,4"
    assert await project.call("files_read", path="prices.csv") == "tea,4"
    for path in (*SECRET_FILES, f"/proc/{os.getpid()}/environ"):
        assert (await project.call("read_in_node", path=path))["error"]["code"] == "tool_error"
        assert await project.call("files_read", path=path) == "denied"


@pytest.mark.parametrize("has_namespaces", [True, False], ids=["namespaces", "Landlock alone"])
async def test_running_host_cannot_read_secrets_that_appear_later(project, has_namespaces):
    pool = project.restrict_python(has_namespaces=has_namespaces)
    await project.start(pool, data_directory="state/toolq")
    await project.start_host()
    directory = project.directory
    (directory / "draft").write_text("secret")
    (directory / "draft").replace(directory / "toolq.yaml")  # As an editor saves it.
    (directory / ".env.local").write_text("secret")
    (directory / "state/toolq").mkdir(parents=True)
    (directory / "state/toolq/key").write_text("secret")
    for path in ("toolq.yaml", ".env.local", "state/toolq/key"):
        await wait_until_denied(project, f"Path('{path}').read_text()")


@pytest.mark.parametrize("has_namespaces", [True, False], ids=["namespaces", "Landlock alone"])
async def test_symlink_targets_are_hidden_too(project, has_namespaces):
    directory, vault = project.directory, project.root / "vault"
    (vault / "postgres").mkdir(parents=True)
    (vault / "postgres/table").write_text("secret")
    (vault / "public.txt").write_text("public")
    (directory / ".toolq/postgres").symlink_to(vault / "postgres")
    (directory / ".env").rename(vault / "variables")
    (directory / ".env").symlink_to("../vault/variables")
    (directory / ".env.venv").mkdir()
    (directory / ".env.venv/pyvenv.cfg").touch()
    await project.start(project.restrict_python(has_namespaces=has_namespaces))
    paths = (".env", "../vault/variables", "../vault/postgres/table")
    await project.assert_denied(*(f"Path('{path}').read_text()" for path in paths))
    await project.assert_denied("os.remove('.env')")
    await project.assert_allowed("open('../vault/public.txt')", "open('.env.venv/pyvenv.cfg')")


async def test_data_directory_that_holds_the_project_hides_only_toolqs_entries(project):
    (project.directory / ".toolq/secrets").rename(project.directory / "secrets")
    await project.start(data_directory=".")
    await project.assert_denied("Path('secrets/api_key').read_text()")
    await project.assert_allowed(*ORDINARY_WORK)


async def test_root_keeps_access_to_a_working_directory_of_another_user(project):
    if os.geteuid() != 0:
        pytest.skip("it needs root")
    os.chown(project.directory, ORDINARY_USER_ID, ORDINARY_USER_ID)
    await project.start()
    await project.assert_allowed("Path('notes.txt').write_text('x')")


async def test_replacing_a_hidden_file_rapidly_does_not_end_a_host(project):
    await project.start()
    pid = await project.evaluate("os.getpid()")
    for _ in range(3000):
        (project.directory / "draft").touch()
        (project.directory / "draft").replace(project.directory / ".env")
    await wait_until_denied(project, "Path('.env').read_text()")
    assert await project.evaluate("os.getpid()") == pid


async def test_ssh_includes_keep_an_acceptable_owner(project, monkeypatch):
    pool = project.restrict_python(user_id=ORDINARY_USER_ID)
    with tempfile.TemporaryDirectory() as name:  # It stays root's, as /etc/ssh is.
        (directory := Path(name)).chmod(0o755)
        (directory / "ssh_config").write_text("Include *.conf")
        (directory / "site.conf").write_text(f"Host *\n  include {directory}/policy")
        (directory / "policy").write_text("Port 22")
        monkeypatch.setattr(confinement_policy, "SSH_CONFIG", directory / "ssh_config")
        await project.start(pool)
        for file in ("site.conf", "policy"):
            owner = await project.evaluate(f"os.stat('{directory / file}').st_uid")
            assert owner == str(ORDINARY_USER_ID)
        assert await project.evaluate(f"Path('{directory}/policy').read_text()") == "Port 22"


def test_missing_config_is_created_and_an_existing_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Site(None, tmp_path).create_default_config()
    assert (tmp_path / "toolq.yaml").exists() and load_config().pools["default"].confine
    (tmp_path / "toolq.yaml").write_text("Pools:")
    Site(None, tmp_path).create_default_config()
    assert (tmp_path / "toolq.yaml").read_text() == "Pools:"


async def test_pool_can_opt_out(project):
    await project.start({"Confine": False})
    assert await project.evaluate("Path('.env').read_text()") == "secret"
    assert "NoNewPrivs:\t0" in await project.evaluate("Path('/proc/self/status').read_text()")
