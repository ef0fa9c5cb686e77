"""Forks hosts warm, and sees to it that nothing outlives them.

It is executed afresh with a scrubbed environment, so no host inherits a secret. It ends, with all
of its hosts, when the worker's end of the control socket closes.
"""

import gc
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import Any, NoReturn

from pydantic import TypeAdapter

from toolq import jsonio
from toolq.process_tree import adopt_orphans, children, die_with_parent, how_it_ended
from workers.runtime import host
from workers.runtime.confinement.confiner import Confiner, UnenforceableSandboxError
from workers.runtime.confinement.policy import ConfinementPolicy


class Zygote:
    def __init__(self, control: socket.socket, memory_mb: int, confiner: Confiner | None) -> None:
        self._control = control
        self._confiner = confiner
        self._memory_mb = memory_mb
        self._pipes: dict[int, socket.socket] = {}
        self._signals, self._signal_writer = socket.socketpair()

    def run(self) -> None:
        adopt_orphans()
        self._signal_writer.setblocking(False)
        signal.set_wakeup_fd(self._signal_writer.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        try:
            while self._serve():
                pass
        finally:
            for pid in self._pipes:
                _kill_group(pid)
            with suppress(ChildProcessError):
                while True:
                    self._bury(*os.wait())
                    self._kill_strays()

    def _serve(self) -> bool:
        watcher = self._confiner.watcher if self._confiner else None
        sources: list[Any] = [self._control, self._signals, *([watcher] if watcher else [])]
        readable, _, _ = select.select(sources, [], [])
        if self._confiner and watcher in readable:
            self._confiner.handle_directory_changes()
        if self._signals in readable:
            self._signals.recv(4096)
            with suppress(ChildProcessError):
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    self._bury(*ended)
                self._kill_strays()
        if self._control in readable:
            order, descriptors, _, _ = socket.recv_fds(self._control, 1, 2)
            if not order:
                return False
            self._fork(socket.socket(fileno=descriptors[0]), descriptors[1])
        return True

    def _fork(self, pipe: socket.socket, output: int) -> None:
        try:
            if self._confiner:
                self._confiner.update_masks()
            pid = os.fork()
        except OSError as error:
            _announce_exit(pipe, f"could not be started: {error.strerror}")
        else:
            if pid == 0:
                self._become_host(pipe, output)
            self._pipes[pid] = pipe
        os.close(output)

    def _become_host(self, pipe: socket.socket, output: int) -> NoReturn:
        try:
            os.setsid()
            die_with_parent()
            adopt_orphans()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for foreign in (
                self._control,
                self._signals,
                self._signal_writer,
                *self._pipes.values(),
            ):
                foreign.close()
            pipe.set_inheritable(False)
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            if self._confiner:
                self._confiner.confine_host()
            host.serve(pipe, self._memory_mb)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _bury(self, pid: int, status: int) -> None:
        if pipe := self._pipes.pop(pid, None):
            _kill_group(pid)
            _announce_exit(pipe, how_it_ended(os.waitstatus_to_exitcode(status)))

    def _kill_strays(self) -> None:
        """A dead host's descendants that left its process group have become children of ours."""
        for pid in children():
            if pid not in self._pipes:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)


def _kill_group(pid: int) -> None:
    for kill in (os.killpg, os.kill):  # A host that has only just forked leads no group yet.
        with suppress(OSError):
            kill(pid, signal.SIGKILL)
            return


def _announce_exit(pipe: socket.socket, cause: str) -> None:
    with pipe, suppress(OSError):
        pipe.send(jsonio.dumps({"op": "exited", "cause": cause}) + b"\n", socket.MSG_DONTWAIT)


def main(descriptor: int, memory_mb: int, policy_json: str) -> None:
    """The first line on the control socket is `{import_path, warnings}` or `{error}`."""
    control = socket.socket(fileno=descriptor)
    policy = TypeAdapter[ConfinementPolicy | None](ConfinementPolicy | None).validate_json(
        policy_json
    )
    try:
        confiner = Confiner(policy) if policy else None
    except (UnenforceableSandboxError, OSError) as error:
        control.sendall(jsonio.dumps({"error": str(error)}) + b"\n")
        return
    host.warm_up()
    gc.freeze()
    warnings = list(confiner.describe_gaps()) if confiner else []
    control.sendall(jsonio.dumps({"import_path": sys.path, "warnings": warnings}) + b"\n")
    Zygote(control, memory_mb, confiner).run()
