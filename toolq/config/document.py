"""Reads YAML as people mean it: every scalar stays the text that was typed.

YAML's own rules would make 15 of the id `0017`, and False of `SafeSearch: off`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from toolq.config.problems import Keys, Problem, folded
from toolq.errors import ConfigError

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_DEEPEST = 50
_USUAL_SLIPS = {
    "\t": "indent with spaces, not tabs",
    "\u00a0": "this line or the one above has a no-break space: type a plain one",
    "\u3000": "this line or the one above has a full-width space: type a plain one",
    "：": "this line or the one above has a full-width colon: type a plain one and a space",
    "```": "remove the Markdown fence",
}


@dataclass
class Document:
    value: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def read_document(path: Path) -> Document:
    """Raises ConfigError if it isn't YAML at all."""
    try:
        nodes = [
            node
            for node in yaml.compose_all(path.read_bytes(), yaml.SafeLoader)
            if node.tag != _NULL
        ]
    except OSError as error:
        raise ConfigError(f"can't read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}, line {line}: {_cause_of(error)}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path} is not plain text in UTF-8 or UTF-16") from None
    if len(nodes) > 1:
        raise ConfigError(
            f"{path}, line {nodes[1].start_mark.line + 1}: a second document begins here"
        )
    document = Document()
    document.value = _value(nodes[0], (), document) if nodes else {}
    return document


def _cause_of(error: yaml.MarkedYAMLError) -> str:
    """Not the error's own text, which quotes the line, and that may hold a key."""
    mark = error.problem_mark
    near = (
        "".join((mark.buffer or "").splitlines()[max(mark.line - 1, 0) : mark.line + 1])
        if mark
        else ""
    )
    return next((cause for sign, cause in _USUAL_SLIPS.items() if sign in near), str(error.problem))


def _value(node: yaml.Node, keys: Keys, document: Document) -> Any:
    document.lines.setdefault(folded(keys), node.start_mark.line + 1)
    if len(keys) > _DEEPEST:
        raise ConfigError("the config contains itself, or is nested too deeply")
    if isinstance(node, yaml.SequenceNode):
        return [_value(member, (*keys, index), document) for index, member in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, keys, document)
    return None if node.tag == _NULL else node.value


def _mapping(node: yaml.MappingNode, keys: Keys, document: Document) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if key.tag == _MERGE:
            for other in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(other, yaml.MappingNode):
                    merged = _value(other, (*keys, "<<"), document) | merged
                else:
                    document.problems.append(Problem(keys, "<< takes a mapping", line))
        elif not isinstance(key, yaml.ScalarNode):
            document.problems.append(Problem(keys, "a key must be plain text", line))
        elif key.value in own:
            document.problems.append(Problem((*keys, key.value), "is set twice", line))
        else:
            document.lines.setdefault(folded((*keys, key.value)), line)
            own[key.value] = _value(value, (*keys, key.value), document)
    return merged | own
