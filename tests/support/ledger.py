"""The test's side of `gate/plugins/ledger.py`."""

import json
from datetime import UTC, datetime
from pathlib import Path

from tests.support.stack import write_config

PLUGINS = Path(__file__).parents[1] / "gate" / "plugins"


def write_ledger_config(folder, tools, **options):
    """Each of the tools is the ledger's one function, under that name and with that policy."""
    chains = options.get("Chains", ())
    (folder / "names.json").write_text(json.dumps([name for name in tools if name not in chains]))
    write_config(folder, PluginDirs=[str(PLUGINS)], tools=tools, **options)


class Ledger:
    def __init__(self, folder):
        self.path = str(folder / "ledger")
        Path(self.path).touch()

    @property
    def lines(self):
        return [json.loads(line) for line in Path(self.path).read_text().splitlines()]

    def open(self):
        """Lets the calls end that were told to wait."""
        Path(f"{self.path}.open").touch()


def zone_where_it_is_noon():
    """So that no test of a daily quota runs across midnight."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
