"""The database that the released toolq wrote, and the values that it answered with."""

import json
import re
import secrets
import shutil
import socket
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid7
from zoneinfo import ZoneInfo

from tests.support.ledger import zone_where_it_is_noon
from toolq_cli.stack.programs import server_programs

KEYED_REQUEST = {"model": "scripted", "input": "Keyed", "extra_headers": {"Idempotency-Key": "k"}}
_DIRECTORY = Path(__file__).parent
_DUMP, _EXPECTED = _DIRECTORY / "released.sql", _DIRECTORY / "released.json"
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?\+00")
_QUOTA_DAY = re.compile(r'(?<=\[")\d{4}-\d\d-\d\d')


def copy_site(directory, model):
    """Copies the config and the plugin, and returns the variables that the config needs."""
    shutil.copytree(_DIRECTORY / "site", directory, dirs_exist_ok=True)
    return {"MODEL_URL": model.base_url, "TIME_ZONE": zone_where_it_is_noon()}


def save_dump(database_url, expected):
    command = [server_programs() / "pg_dump", "--restrict-key=toolq", database_url]
    dump = subprocess.check_output(command, text=True, env={"PGTZ": "UTC"})
    _DUMP.write_text(dump.replace(socket.gethostname(), "localhost"))
    values = {**vars(expected), "dumped_at": datetime.now(UTC).isoformat()}
    _EXPECTED.write_text(json.dumps(values, indent=1, ensure_ascii=False) + "\n")


def restore_dump(database_url, time_zone):
    """Restores the dump as if it had just been made, and returns the expected values."""
    expected = SimpleNamespace(**json.loads(_EXPECTED.read_text()))
    now = datetime.now(ZoneInfo(time_zone))
    age = now - datetime.fromisoformat(expected.dumped_at)
    dump = _TIMESTAMP.sub(lambda at: str(datetime.fromisoformat(at[0]) + age), _DUMP.read_text())
    dump = _QUOTA_DAY.sub(str(now.date()), dump)

    # `RunTimeout` counts from the timestamp in a run's id.
    old_id, new_id = expected.unfinished_id.removeprefix("resp_"), str(uuid7())
    dump, expected.unfinished_id = dump.replace(old_id, new_id), f"resp_{new_id}"

    # Roles belong to the server, which other tests share.
    role = f"kb_{secrets.token_hex(4)}"
    dump = f"CREATE ROLE {role} LOGIN PASSWORD '{role}';\n{dump.replace('toolq_kb', role)}"
    expected.knowledge_base_url = f"postgresql://{role}:{role}@{database_url.rpartition('@')[2]}"

    command = [server_programs() / "psql", "-X", "-q", "-1", "-v", "ON_ERROR_STOP=1", "-f", "-"]
    subprocess.run([*command, database_url], input=dump, text=True, check=True)
    return expected


def list_events(client, response_id):
    events = client.responses.retrieve(response_id, stream=True)
    return [[event.sequence_number, event.type] for event in events]


def list_items(client, conversation_id):
    return [item.to_dict() for item in client.conversations.items.list(conversation_id)]
