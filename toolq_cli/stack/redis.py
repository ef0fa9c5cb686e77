"""The embedded Redis. It keeps nothing on disk, since it holds nothing that can't be lost."""

import signal
from pathlib import Path

from toolq_cli.data_folder import DataFolder
from toolq_cli.process_setup import LOOPBACK
from toolq_cli.stack.parts import ServerPart
from toolq_cli.stack.ports import listens, port_for


def embedded_redis(programs: Path, data: DataFolder) -> ServerPart:
    port, password = port_for("redis", data), data.secret("redis_password")
    folder = data.subfolder("redis")
    # In a file, since any user can read a command line.
    settings = f'bind {LOOPBACK}\nport {port}\nrequirepass {password}\nsave ""\nloglevel warning\n'
    data.write_file(folder / "redis.conf", settings)
    return ServerPart(
        "redis",
        [programs / "redis-server", "./redis.conf"],
        url=f"redis://:{password}@{LOOPBACK}:{port}/0",
        log=data.subfolder("logs") / "redis.log",
        is_ready=lambda _: listens(port),
        stop=signal.SIGTERM,
        options={"cwd": folder, "env": {}},
    )
