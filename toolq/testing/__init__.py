"""For testing tools, and services that use toolq, with no real model."""

from toolq.testing.model import ScriptedModel
from toolq.testing.script import Failure, Raw, Script, Turn
from toolq.testing.supplies import RecordingWriter, make_context, make_state

__all__ = [
    "Failure",
    "Raw",
    "RecordingWriter",
    "Script",
    "ScriptedModel",
    "Turn",
    "make_context",
    "make_state",
]
