"""Health checks for toolq's containers. Exits with 1, and a reason, if the part is unwell.

python health.py http PORT PATH
python health.py worker POOL
"""

import socket
import sys
from http.client import HTTPConnection

_PATIENCE = 3  # Seconds.
_BEATING = """
    SELECT name FROM processes
    WHERE pool = :pool AND split_part(name, '@', 2) = :host
        AND heartbeat_at > now() - interval '10 seconds'
"""


def http_problem(port: int, path: str) -> str | None:
    connection = HTTPConnection("127.0.0.1", port, timeout=_PATIENCE)
    try:
        connection.request("GET", path)
        status = connection.getresponse().status
    except OSError as error:
        return f"no answer on port {port}: {error}"
    return None if status == 200 else f"{path} answered HTTP {status}"


def worker_problem(pool: str) -> str | None:
    """A worker's event loop runs the calls and its Celery thread fetches them. Both must live."""
    # Slow to import, and the other check needs none of them.
    import asyncio
    import os

    import sqlalchemy as sa
    from kombu.exceptions import OperationalError

    from toolq.broker.celery_config import celery_app
    from toolq.errors import ToolqError
    from toolq.store.database import Database

    async def beating() -> list[str]:
        database = Database(os.environ["TOOLQ_DATABASE_URL"])
        try:
            here = {"pool": pool, "host": socket.gethostname()}
            return [name for (name,) in await database.run(sa.text(_BEATING), here)]
        finally:
            await database.close()

    try:
        if not (names := asyncio.run(beating())):
            return f"no worker of pool {pool} on this host has a heartbeat in Postgres"
        control = celery_app(os.environ["TOOLQ_BROKER_URL"]).control
        if not control.ping(names, timeout=_PATIENCE, limit=1):
            return f"the worker of pool {pool} doesn't answer through Redis"
    except (ToolqError, OperationalError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["http", port, path]:
            sys.exit(http_problem(int(port), path))
        case ["worker", pool]:
            sys.exit(worker_problem(pool))
        case _:
            sys.exit(__doc__)
