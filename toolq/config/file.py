"""Reads `toolq.yaml`, and finds all that is wrong with it in one go."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from toolq.config.document import read_document
from toolq.config.problems import Keys, Places, Problem, problems_in
from toolq.config.references import wrong_references
from toolq.config.root import DEFAULT_FILE, Config
from toolq.plugin.settings import fold


def load_config(path: Path | None = None) -> Config:
    """With no path: `toolq.yaml` in the working folder, or the defaults if there is none."""
    config, problems = read_config(path)
    if problems:
        raise config.places.error(problems)
    return config


def read_config(path: Path | None) -> tuple[Config, list[Problem]]:
    """If there are problems, the config is the rest of the file, and only good for finding more."""
    if path is None and not DEFAULT_FILE.exists():
        return Config(), []
    path = path or DEFAULT_FILE
    document = read_document(path)
    context = {"file": path.absolute(), "places": Places(str(path), document.lines)}
    problems, value, is_whole = document.problems, document.value, True
    while True:
        try:
            config = Config.model_validate(value, context=context)
        except ValidationError as error:
            found = problems_in(error, Config)
            # Later rounds could only report what taking the wrong values out has caused.
            problems += found if is_whole else ()
            value, is_whole = _without(value, [problem.keys for problem in found]) or {}, False
        else:
            return config, [*problems, *wrong_references(config)]


def _without(value: Any, wrong: list[Keys]) -> Any:
    """The value less the parts that the keys lead to. A part that lacks a key goes whole."""
    if not isinstance(value, dict | list) or () in wrong:
        return None
    members = dict(enumerate(value)) if isinstance(value, list) else value
    below = {
        key: [keys[1:] for keys in wrong if fold(str(keys[0])) == fold(str(key))] for key in members
    }
    if not any(below.values()):
        return None
    rest = {
        key: _without(member, below[key]) if below[key] else member
        for key, member in members.items()
    }
    kept = {key: member for key, member in rest.items() if member is not None or not below[key]}
    return list(kept.values()) if isinstance(value, list) else kept
