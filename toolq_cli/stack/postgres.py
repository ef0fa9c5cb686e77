"""The embedded Postgres."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from toolq.errors import ToolqError
from toolq_cli.data_folder import DataFolder
from toolq_cli.process_setup import LOOPBACK
from toolq_cli.stack.parts import ServerPart
from toolq_cli.stack.ports import port_for

_NAME = "toolq"
_SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "300",
    "log_checkpoints": "off",
    "dynamic_shared_memory_type": "sysv",  # The default is files in /dev/shm, which tools can open.
    "io_method": "sync",  # The default keeps three more processes.
}
# Not nobody's own group: a process with both ids could reach the data folder through /proc.
_UNUSED_GROUP = 65533


def embedded_postgres(programs: Path, data: DataFolder) -> ServerPart:
    folder, password = data.path / "postgres", data.secret("postgres_password")
    if not folder.exists():
        _create(programs, folder, password)
    port = port_for("postgres", data)
    settings = [f"--{name}={value}" for name, value in {**_SETTINGS, "port": port}.items()]
    return ServerPart(
        "postgres",
        [programs / "postgres", *settings],
        url=f"postgresql://{_NAME}:{password}@{LOOPBACK}:{port}/{_NAME}",
        log=data.subfolder("logs") / "postgres.log",
        is_ready=lambda pid: _is_ready(folder, pid),
        stop=signal.SIGINT,  # Its "fast" shutdown, which doesn't wait for clients.
        options=_working_in(folder),
    )


def _create(programs: Path, folder: Path, password: str) -> None:
    draft = folder.with_name("postgres.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(0o700)
    locale = [
        "--encoding=UTF8",
        "--locale=C",
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
    ]
    _run([programs / "initdb", "--username", _NAME, "--auth=reject", *locale], draft)
    setup = f"ALTER ROLE {_NAME} PASSWORD '{password}'\nCREATE DATABASE {_NAME}\n"
    _run([programs / "postgres", "--single", "--exit_on_error=on", "postgres"], draft, setup)
    (draft / "pg_hba.conf").write_text(f"host all all {LOOPBACK}/32 scram-sha-256\n")
    draft.rename(folder)


def _run(command: list[str | Path], folder: Path, script: str = "") -> None:
    try:
        subprocess.run(
            command, input=script, text=True, capture_output=True, check=True, **_working_in(folder)
        )
    except subprocess.CalledProcessError as error:
        raise ToolqError(f"can't create the database: {error.stderr.strip()}") from None
    except OSError as error:
        raise ToolqError(f"can't run {command[0]}: {error.strerror}") from None


def _working_in(folder: Path) -> dict[str, Any]:
    """The `subprocess` options for a Postgres program. It refuses to run as root."""
    if os.geteuid() != 0:
        return {"cwd": folder, "env": {"PGDATA": str(folder)}}
    if folder.stat().st_uid == 0:
        for path in (folder, *folder.rglob("*")):
            os.chown(path, pwd.getpwnam("nobody").pw_uid, _UNUSED_GROUP, follow_symlinks=False)
    owner = folder.stat()
    # That user may not pass through the folders above, but can work from where it is started.
    data = "/proc/self/cwd" if sys.platform == "linux" else str(folder)
    identity = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    return {"cwd": folder, "env": {"PGDATA": data}, **identity}


def _is_ready(folder: Path, pid: int) -> bool:
    """Reads the file that `pg_ctl` reads."""
    try:
        words = (folder / "postmaster.pid").read_text().split()
    except OSError:
        return False
    return words[:1] == [str(pid)] and words[-1] == "ready"
