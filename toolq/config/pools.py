"""`Pools.<name>`: the limits and the confinement of each worker in a pool."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from toolq.config.base import DAY, ConfigPath, Section, milliseconds


class Sandbox(Section):
    """The strict mode: hosts can access only these paths, and their own code."""

    read: list[ConfigPath] = Field(default_factory=list)
    write: list[ConfigPath] = Field(default_factory=list)
    network: bool = False


class PoolConfig(Section):
    """For each of the pool's workers."""

    concurrency: int = Field(default=4096, ge=1)
    processes: int = Field(default=128, ge=1)
    memory_mb: int = Field(default=2048, ge=64)
    idle_timeout: Annotated[timedelta, milliseconds(100, DAY)] = timedelta(minutes=5)
    no_worker_timeout: Annotated[timedelta, milliseconds(1000, DAY)] = timedelta(minutes=1)
    python: ConfigPath | None = None
    confine: bool = True
    sandbox: Sandbox | None = None

    @model_validator(mode="after")
    def _require_confinement_for_sandbox(self) -> Self:
        if self.sandbox and not self.confine:
            raise ValueError("Sandbox contradicts Confine: false, so remove one of them")
        return self
