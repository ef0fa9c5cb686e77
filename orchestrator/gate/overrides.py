"""The quotas and blocks that admins have set while toolq runs."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from toolq.node import Node
from toolq.records.calls import Caller
from toolq.records.limits import ALL_TOOLS, Account, Override, Scope, normalize_id


class Overrides:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._revision = 0
        self._quotas: dict[Account, Override] = {}
        self._blocks: dict[Account, list[Override]] = {}
        self._subjects: set[tuple[Scope, str, str]] = set()

    async def refresh(self) -> None:
        """Reads them again, if the heartbeat says that they have changed."""
        revision = self._node.heartbeat.pulse.overrides_revision
        if revision != self._revision:
            await self.read()
            self._revision = revision

    async def read(self) -> None:
        overrides = await self._node.store.limits.overrides()
        self._quotas = {found.account: found for found in overrides if found.quota is not None}
        self._blocks = defaultdict(list)
        for found in overrides:
            if found.quota is None:
                self._blocks[_normalize_account(found.account)].append(found)
        self._subjects = {
            (at.scope, at.service, normalize_id(at.subject))
            for at in (*self._quotas, *self._blocks)
        }

    def concern(self, caller: Caller) -> bool:
        """For most callers there are none, which saves looking tool by tool."""
        return bool(self._subjects) and any(
            (at.scope, at.service, normalize_id(at.subject)) in self._subjects
            for at in accounts_of(caller, "")
            if at
        )

    def quota(self, account: Account, configured: int | None) -> int | None:
        override = self._quotas.get(account)
        return override.quota if override and _is_in_force(override) else configured

    def blocks(self, caller: Caller, tool: str) -> bool:
        accounts = (
            account for meter in (tool, ALL_TOOLS) for account in accounts_of(caller, meter)
        )
        return any(
            _is_in_force(block)
            for account in accounts
            if account
            for block in self._blocks.get(_normalize_account(account), ())
        )


def _normalize_account(account: Account) -> Account:
    # A blank subject stays, or its block would cover all calls with no user.
    subject = normalize_id(account.subject) or account.subject
    return account if subject == account.subject else replace(account, subject=subject)


def _is_in_force(override: Override) -> bool:
    return override.expires_at is None or datetime.now(UTC) < override.expires_at


def accounts_of(caller: Caller, meter: str) -> list[Account | None]:
    """Everyone's, the service's, the user's and, if there is one, the group's."""
    return [
        Account(meter, Scope.EVERYONE),
        Account(meter, Scope.SERVICE, caller.service),
        Account(meter, Scope.USER, caller.service, caller.user or ""),
        Account(meter, Scope.GROUP, caller.service, caller.group) if caller.group else None,
    ]
