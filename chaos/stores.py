"""A Postgres and a Redis that listen wherever the network puts them."""

import os
import pwd
import secrets
import signal
import subprocess
from pathlib import Path
from typing import Any

import asyncpg
from redis import RedisError
from redis.asyncio import Redis

from chaos.network import Loopback, free_port
from chaos.parts import Part
from toolq_cli.stack.programs import server_programs


def postgres(folder: Path, network: Loopback) -> Part:
    host, port, password = network.address_of("postgres"), free_port(), secrets.token_hex()
    programs, data = server_programs(), folder / "postgres"
    options = _working_in(data)
    setup = f"ALTER ROLE toolq PASSWORD '{password}'\n"
    quietly = {"check": True, "capture_output": True, "text": True, **options}
    subprocess.run([programs / "initdb", "-U", "toolq", "-E", "UTF8", "--no-sync"], **quietly)
    subprocess.run([programs / "postgres", "--single", "postgres"], input=setup, **quietly)
    (data / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")
    return Part(
        name="postgres",
        command=[programs / "postgres", "-h", host, "-p", str(port), "-k", ""],
        options=options,
        network=network,
        log=folder / "postgres.log",
        is_ready=_postgres_answers,
        url=f"postgresql://toolq:{password}@{host}:{port}/postgres",
        stop_signal=signal.SIGINT,  # SIGTERM would wait for its clients to leave.
    )


def redis(folder: Path, network: Loopback) -> Part:
    host, port, password = network.address_of("redis"), free_port(), secrets.token_hex()
    settings = folder / "redis.conf"
    settings.touch(0o600)
    settings.write_text(f'bind {host}\nport {port}\nrequirepass {password}\nsave ""\n')
    return Part(
        name="redis",
        command=[server_programs() / "redis-server", settings],
        options={"cwd": folder, "env": {}},
        network=network,
        log=folder / "redis.log",
        is_ready=_redis_answers,
        url=f"redis://:{password}@{host}:{port}/0",
    )


async def query(postgres: Part, statement: str, *values: object) -> list[Any]:
    connection = await asyncpg.connect(postgres.url)
    try:
        return list(await connection.fetch(statement, *values))
    finally:
        await connection.close()


async def ask(redis: Part, *command: str) -> Any:
    async with Redis.from_url(redis.url) as client:
        return await client.execute_command(*command)  # type: ignore[no-untyped-call]


def _working_in(data: Path) -> dict[str, Any]:
    """Postgres refuses to run as root, and nobody may be unable to reach the folder by name."""
    data.mkdir(0o700)
    options: dict[str, Any] = {"cwd": data, "env": {"PGDATA": "/proc/self/cwd"}}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(data, nobody.pw_uid, nobody.pw_gid)
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return options


async def _postgres_answers(part: Part) -> bool:
    try:
        return bool(await query(part, "SELECT 1"))
    except OSError, asyncpg.PostgresError:
        return False


async def _redis_answers(part: Part) -> bool:
    try:
        return bool(await ask(part, "PING"))
    except RedisError:
        return False
