"""The zygote's first lines. They may run in an interpreter that has nothing of toolq's."""

import json
import sys
from importlib.machinery import ModuleSpec, PathFinder


class Lender:
    """Finds a few packages in the worker's own environment, and no others."""

    def __init__(self, homes: dict[str, str]) -> None:
        self._homes = homes

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._homes[name]]) if name in self._homes else None


if __name__ == "__main__":
    control, memory_mb, policy, ours, needed = sys.argv[1:]
    sys.meta_path.insert(0, Lender(json.loads(ours)))
    sys.meta_path.append(Lender(json.loads(needed)))
    from workers.runtime.zygote import main

    main(int(control), int(memory_mb), policy)
