"""The packages that a host imports from the worker's environment, whatever its interpreter."""

import importlib.util
from pathlib import Path

PINNED_PACKAGES = ("toolq", "workers", "landlockpy", "seccompy")
"""These take precedence over a pool interpreter's own."""
FALLBACK_PACKAGES = (
    "pydantic",
    "pydantic_core",
    "annotated_types",
    "typing_extensions",
    "typing_inspection",
    "docstring_parser",
)
"""These are used only if a pool's interpreter lacks them."""
HOST_PACKAGES = (*PINNED_PACKAGES, *FALLBACK_PACKAGES)


def find_package_path(name: str) -> Path:
    """Returns the directory of a package, or the file of a module."""
    spec = importlib.util.find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
