"""Tools that misbehave."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

from toolq import tool


@tool
def spin(folder: str) -> None:
    """Spin, swallow every exception, and start children: plain, in a new session, and orphaned."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "3600"])
    runaway = subprocess.Popen(["sleep", "3600"], start_new_session=True)
    daemonize = "sleep 3600 >/dev/null 2>&1 & echo $!"
    orphan = subprocess.check_output(["sh", "-c", daemonize], start_new_session=True, text=True)
    (Path(folder) / "draft").write_text(f"{os.getpid()} {child.pid} {runaway.pid} {orphan}")
    (Path(folder) / "draft").rename(Path(folder) / "pids")
    while True:
        try:
            while True:
                pass
        except BaseException:
            pass


@tool
def fail(how: str) -> object:
    match how:
        case "raise":
            raise ValueError("no such city")
        case "sys.exit":
            sys.exit(3)
        case "os._exit":
            os._exit(3)
        case "segfault":
            ctypes.string_at(0)
        case "huge":
            return "x" * 17_000_000
    return object()


@tool
def chatter(text: str, times: int = 1) -> str:
    for _ in range(times):
        print(text)
    os.write(1, b'{"op": "result"}\n')
    return "said"
