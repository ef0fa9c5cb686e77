"""Chooses the service of an override. Users and groups exist only within a service."""

from dataclasses import replace

from orchestrator.api.backend import Backend
from toolq.errors import AmbiguousServiceError
from toolq.records.limits import Account


async def check_subject(backend: Backend, account: Account, *, has_service: bool) -> str | None:
    """Returns a warning if an override for `account` may miss its user or group.

    Without `has_service`, the account has the key's own service. Raises AmbiguousServiceError if
    only other services have runs of the subject.
    """
    if not account.subject:
        return None
    services = await backend.store.subjects.list_services(account.scope, account.subject)
    others = set() if has_service else services - {account.service}
    if account.service in services:
        predicate = f"also has runs in {_join(others)}, to which this limit doesn't apply"
        return _describe(account, predicate) if others else None
    if others:
        raise _create_ambiguity_error(account, f"has runs in {_join(others)}")
    return _describe(account, f"has no recent run in the service {account.service}")


async def require_no_other_service(backend: Backend, account: Account) -> None:
    """Raises AmbiguousServiceError if another service has an override for the same subject."""
    services = {
        override.account.service
        for override in await backend.store.limits.overrides()
        if replace(override.account, service=account.service) == account
    }
    if account.subject and services:
        raise _create_ambiguity_error(account, f"has such a limit in {_join(services)}")


def _create_ambiguity_error(account: Account, predicate: str) -> AmbiguousServiceError:
    advice = "Name the service, with --service or the parameter `service`."
    return AmbiguousServiceError(f"{_describe(account, predicate)} {advice}")


def _describe(account: Account, predicate: str) -> str:
    return f"The {account.scope} {account.subject!r} {predicate}."


def _join(services: set[str]) -> str:
    return ", ".join(sorted(services))
