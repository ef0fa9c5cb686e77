"""Errors for the people who run toolq. Each message says what to mend."""


class ToolqError(Exception):
    """The root of them all. The command line prints its message and no traceback."""


class ConfigError(ToolqError):
    """The config file or the environment is wrong."""


class Unavailable(ToolqError):
    """A store can't be reached now. The same operation may work later."""


class StoreUnavailable(Unavailable):
    """Postgres did not confirm a statement, which may have committed all the same."""


class DiskFullError(StoreUnavailable):
    """Postgres has no disk space for a write."""


class StatementTimeoutError(StoreUnavailable):
    """A statement timed out while heartbeats succeeded, so the cause is not an outage."""


class BrokerUnavailable(Unavailable):
    """Redis did not confirm a command."""


class AlreadyTaken(ToolqError):
    """A write was refused whole, since another holds something that only one may."""


class AmbiguousServiceError(ToolqError):
    """A request could mean several services, so it must name one exactly."""
