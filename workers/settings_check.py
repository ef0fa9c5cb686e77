"""Finds the keys in a tool's section that can't be handed to its host."""

from collections.abc import Iterator

from pydantic.alias_generators import to_pascal

from toolq.config import ToolPolicy
from toolq.config.problems import Keys, Problem
from toolq.config.variables import expand
from toolq.records.catalog import Entry


def screened(policy: ToolPolicy, entry: Entry, place: Keys) -> tuple[ToolPolicy, list[Problem]]:
    """The policy without those keys, so that the host can still find fault with the others."""
    wrong = dict(_unset_variables(policy)) | policy.unknown_keys(entry.settings_schema)
    rest = {
        key: value for key, value in policy if key in policy.model_fields_set and key not in wrong
    }
    problems = [
        Problem((*place, key if key in policy.typed_settings else to_pascal(key)), cause)
        for key, cause in wrong.items()
    ]
    return ToolPolicy().model_copy(update=rest) if wrong else policy, problems


def _unset_variables(policy: ToolPolicy) -> Iterator[tuple[str, str]]:
    for key, value in {
        "env": policy.env,
        "settings": policy.settings,
        **policy.typed_settings,
    }.items():
        try:
            expand(value)
        except ValueError as error:
            yield key, str(error)
