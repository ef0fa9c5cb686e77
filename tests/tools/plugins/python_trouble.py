import ctypes
import os

from toolq import tool


@tool
async def python_trouble(how: str = "") -> int:
    match how:
        case "hog":
            hoard = []
            while len(hoard) < 100:
                hoard.append(bytearray(10 << 20))
        case "segfault":
            ctypes.string_at(0)
        case "flood":
            for _ in range(100):
                os.write(1, b"x" * 100_000)
    return os.getpid()
