"""Imports a Python plugin and finds its tools."""

import importlib.util
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from toolq import BaseTool
from toolq.plugin.tool import Declaration, declaration_of
from workers.runtime.formats import Format
from workers.runtime.formats.definition import DefinedTool
from workers.runtime.formats.function import FunctionTool
from workers.runtime.formats.python_imports import capture_lazy_imports
from workers.runtime.formats.python_snapshot import Snapshot
from workers.runtime.tools import Loaded


def capture_python(kind: Format, target: str, previous: Snapshot) -> Loaded:
    """Loads the plugin from the disk, and takes a snapshot of its code."""
    snapshot = Snapshot({}, is_capturing=True)
    loaded = load_python(kind, target, snapshot)
    capture_lazy_imports(snapshot, previous)
    loaded.snapshot = snapshot.encode()
    return loaded


def load_python(kind: Format, target: str, snapshot: Snapshot | None = None) -> Loaded:
    snapshot = snapshot or Snapshot({})
    snapshot.install()
    if kind is Format.ENTRY_POINT:
        return _tools_of(_offered_by(pkgutil.resolve_name(target)))
    path = Path(target)
    module = _import(path, snapshot)
    if kind is Format.FUNCTIONS:
        return _tools_of(_plain_functions(module))
    borrowed = set(map(id, _neighbours_tools(path) if kind is Format.PYTHON_IN_FOLDER else ()))
    return _tools_of(member for member in _members(vars(module)) if id(member) not in borrowed)


def _offered_by(entry_point: object) -> Iterable[object]:
    if inspect.ismodule(entry_point):
        return _members(vars(entry_point))
    if inspect.isfunction(entry_point) and not declaration_of(entry_point):
        return [BaseTool(func=entry_point)]
    return _members({"tool_definition": entry_point})


def _import(path: Path, snapshot: Snapshot) -> ModuleType:
    # Its neighbours come last and it gets a name of its own, so that a plugin called `email.py`
    # or `wikipedia.py` can still import the real module.
    sys.path.append(str(path.parent))
    name = "plugin_" + re.sub(r"\W", "_", path.stem)
    file = path / "__init__.py" if path in snapshot.directories or path.is_dir() else path
    spec = importlib.util.spec_from_file_location(
        name, file, loader=snapshot.create_loader(name, str(file))
    )
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _members(variables: Mapping[str, object]) -> Iterator[object]:
    """The tools that the variables hold, alone or in a list."""
    for name, value in list(variables.items()):
        for member in value if isinstance(value, list | tuple) else [value]:
            is_definition = name in ("tool_definition", "tool_definitions") and isinstance(
                member, dict
            )
            if is_definition or isinstance(member, BaseTool) or declaration_of(member):
                yield member


def _plain_functions(module: ModuleType) -> Iterator[object]:
    for name, value in vars(module).items():
        is_own = callable(value) and getattr(value, "__module__", None) == module.__name__
        if is_own and inspect.isfunction(inspect.unwrap(value)) and not name.startswith("_"):
            yield value if declaration_of(value) else BaseTool(func=value, name=name)


def _tools_of(members: Iterable[Any]) -> Loaded:
    loaded = Loaded()
    state_names: dict[int, str] = {}

    def add_function(function: Callable[..., Any], declared: Declaration) -> None:
        # Tools that were given the same state object share their state.
        start = declared.inner_state
        state_name = state_names.setdefault(id(start), declared.name) if start else declared.name
        loaded.add(declared.name, lambda: FunctionTool(function, declared, state_name))

    for member in {id(member): member for member in members}.values():
        if isinstance(member, BaseTool):
            add_function(member.func, member.declaration)
        elif declared := declaration_of(member):
            add_function(member, declared)
        else:
            loaded.add(str(member.get("name")), partial(DefinedTool, member))
    return loaded


def _neighbours_tools(path: Path) -> Iterator[object]:
    """Those of the other plugins in its folder that it has imported. Each offers its own."""
    for name, module in list(sys.modules.items()):
        if name == path.stem or name.startswith("_") or "." in name:
            continue
        stem = f"{path.parent}/{name}"
        if getattr(module, "__file__", None) in (f"{stem}.py", f"{stem}/__init__.py"):
            yield from _members(vars(module))
