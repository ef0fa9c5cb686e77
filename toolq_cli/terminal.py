"""Puts text from models and tools on a terminal, as text."""

import re
import shutil

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without escape sequences, which could rewrite the screen or reach the clipboard."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, indent: int = 0) -> str:
    line, room = printable(" ".join(text.split())), shutil.get_terminal_size().columns - indent
    return line if len(line) <= room else f"{line[: max(room, 20) - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
