"""Who may use which tool. Every rule that applies must let the caller through."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from orchestrator.catalog import Tool
from orchestrator.gate.overrides import Overrides
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.turn import Candidate, TurnPolicy
from toolq.config import Config
from toolq.config.permissions import Permissions, ServiceConfig
from toolq.records.calls import Caller
from toolq.records.limits import normalize_id
from toolq.records.results import Outcome

_ANY_SERVICE = ServiceConfig()


class Access:
    def __init__(self, config: Config, overrides: Overrides) -> None:
        self._everywhere = config.tool_system.permissions
        self._services = config.services
        self._overrides = overrides

    def permitted(self, caller: Caller, tools: Iterable[Tool]) -> tuple[Tool, ...]:
        service = self._services.get(caller.service, _ANY_SERVICE)
        is_admin = caller.user in self._everywhere.admins and (
            caller.has_admin_key or service.names_admins
        )
        has_overrides = self._overrides.concern(caller)
        if not _lets_in(self._everywhere, caller, is_admin):
            return ()

        def permits(tool: Tool) -> bool:
            return (
                (caller.can_approve or not tool.policy.require_approval)
                and all(_lets_in(rules, caller, is_admin) for rules in tool.permissions)
                and not (has_overrides and self._overrides.blocks(caller, tool.name))
                and (
                    service is _ANY_SERVICE
                    or any(fnmatchcase(tool.name, glob) for glob in service.tools)
                )
                # Or a chain would stop halfway, with its first steps done.
                and all(map(permits, tool.steps))
            )

        is_ordinary = service is _ANY_SERVICE and not has_overrides
        return tuple(
            tool for tool in tools if (is_ordinary and tool.is_open_to_all) or permits(tool)
        )


class LateBlocks(TurnPolicy):
    """A block also stops the calls that were waiting when it was set."""

    def __init__(self, overrides: Overrides) -> None:
        self._overrides = overrides

    def judge(self, candidate: Candidate) -> None:
        caller, name = candidate.call.caller, candidate.tool.name
        if self._overrides.concern(caller) and self._overrides.blocks(caller, name):
            raise forbidden(name)


def forbidden(tool: str) -> Refusal:
    return Refusal(Outcome.FORBIDDEN, f"{tool} is not allowed here. Go on without it.")


def _lets_in(rules: Permissions, caller: Caller, is_admin: bool) -> bool:
    if (rules.blocked_users and normalize_id(caller.user) in rules.blocked_users) or (
        rules.blocked_groups and normalize_id(caller.group) in rules.blocked_groups
    ):
        return False
    is_listed = caller.user in rules.allowed_users or caller.group in rules.allowed_groups
    has_lists = rules.allowed_users or rules.allowed_groups
    return (is_listed or not has_lists) and (is_admin or not rules.admin_only)
