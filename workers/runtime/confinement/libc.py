"""Calls of the C library that `os` has no wrapper for."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)


def call_libc(function_name: str, *arguments: object) -> int:
    """Raises OSError if the function returns -1."""
    result: int = getattr(_LIBC, function_name)(*arguments)
    if result == -1:
        error_number = ctypes.get_errno()
        raise OSError(error_number, os.strerror(error_number))
    return result
