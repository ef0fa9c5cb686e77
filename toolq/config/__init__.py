"""`toolq.yaml`."""

from toolq.config.base import DEFAULT_POOL
from toolq.config.file import load_config, read_config
from toolq.config.model import ModelConfig
from toolq.config.pools import PoolConfig
from toolq.config.root import Config
from toolq.config.tools import ToolPolicy

__all__ = [
    "DEFAULT_POOL",
    "Config",
    "ModelConfig",
    "PoolConfig",
    "ToolPolicy",
    "load_config",
    "read_config",
]
