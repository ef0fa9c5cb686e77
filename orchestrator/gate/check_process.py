"""Runs expensive argument checks in subprocesses, under a timeout.

The schema validator holds the GIL, so a thread would not protect the event loop. Some of its
keywords, such as `pattern` and `uniqueItems`, take more than linear time.
"""

import asyncio
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from struct import Struct
from typing import Self

from orchestrator.gate.arguments import ArgumentCheck
from orchestrator.gate.refusal import Refusal
from toolq import jsonio
from toolq.records.results import Outcome

CHECK_TIMEOUT = timedelta(seconds=10)
_IDLE_TIMEOUT = timedelta(minutes=1)
_REQUEST_HEADER = Struct("!II")
"""The lengths of the schema and of the arguments."""
_RESPONSE_HEADER = Struct("!?I")
"""Whether the arguments are valid, and the length of the text: the arguments, or the error."""
_COMMAND = f"from {__name__} import serve_checks; serve_checks()"


class CheckProcessPool:
    """Starts processes on demand. A service uses one at a time, so it holds up no other."""

    def __init__(self, timeout: timedelta = CHECK_TIMEOUT) -> None:
        self._timeout = timeout
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        """Each with the timer that ends it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._idle:
            await _kill_process(self._take_idle_process())

    async def check_arguments(self, service: str, check: ArgumentCheck, text: str) -> str:
        """Return or raise what `check(text)` would. Only an expensive check leaves this process."""
        if (arguments := check.try_inline(text)) is not None:
            return arguments
        async with self._locks[service]:
            process = await self._acquire_process()
            try:
                is_valid, response = await self._exchange(process, check, text)
            except BaseException:
                await _kill_process(process)
                raise
            self._idle[process] = asyncio.get_running_loop().call_later(
                _IDLE_TIMEOUT.total_seconds(), self._end_idle_process, process
            )
        if not is_valid:
            raise Refusal(Outcome.INVALID_ARGUMENTS, response)
        return response or text

    def _take_idle_process(self) -> Process:
        process, timer = self._idle.popitem()
        timer.cancel()
        return process

    def _end_idle_process(self, process: Process) -> None:
        del self._idle[process]
        with suppress(ProcessLookupError):
            process.kill()

    async def _acquire_process(self) -> Process:
        while self._idle:
            if (process := self._take_idle_process()).returncode is None:
                return process
        # `-P` keeps the working directory, in which tools may write, off the module path.
        command = sys.executable, "-P", "-c", _COMMAND, str(self._timeout.total_seconds())
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)

    async def _exchange(
        self, process: Process, check: ArgumentCheck, text: str
    ) -> tuple[bool, str]:
        assert process.stdin and process.stdout
        schema, arguments = jsonio.dumps(check.schema), text.encode(errors="surrogatepass")
        process.stdin.write(_REQUEST_HEADER.pack(len(schema), len(arguments)) + schema)
        process.stdin.write(arguments)
        try:
            header = await process.stdout.readexactly(_RESPONSE_HEADER.size)
        except asyncio.IncompleteReadError:
            if await process.wait() != -signal.SIGALRM:
                raise
            seconds = self._timeout.total_seconds()
            message = f"Validating the arguments took over {seconds:g} s. Send smaller ones."
            raise Refusal(Outcome.INVALID_ARGUMENTS, message) from None
        is_valid, length = _RESPONSE_HEADER.unpack(header)
        return is_valid, (await process.stdout.readexactly(length)).decode(errors="surrogatepass")


async def _kill_process(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()


def serve_checks() -> None:
    """The subprocess's main loop. It ends with its input, and so with the orchestrator."""
    for number in (signal.SIGINT, signal.SIGTERM):  # A draining orchestrator still needs it.
        signal.signal(number, signal.SIG_IGN)
    requests, responses, timeout = sys.stdin.buffer, sys.stdout.buffer, float(sys.argv[1])
    while header := requests.read(_REQUEST_HEADER.size):
        schema, arguments = map(requests.read, _REQUEST_HEADER.unpack(header))
        # The signal's default action ends the process, even inside native code.
        signal.setitimer(signal.ITIMER_REAL, timeout)
        is_valid, text = _run_check(schema, arguments.decode(errors="surrogatepass"))
        signal.setitimer(signal.ITIMER_REAL, 0)
        response = text.encode(errors="surrogatepass")
        responses.write(_RESPONSE_HEADER.pack(is_valid, len(response)) + response)
        responses.flush()


def _run_check(schema: bytes, text: str) -> tuple[bool, str]:
    """Valid arguments that are unchanged come back empty."""
    try:
        arguments = _compile_check(schema)(text)
    except Refusal as refusal:
        return False, str(refusal)
    return True, "" if arguments == text else arguments


@lru_cache(maxsize=256)
def _compile_check(schema: bytes) -> ArgumentCheck:
    return ArgumentCheck(jsonio.loads(schema))
