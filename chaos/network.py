"""Where the parts run: all on loopback, or each in a network namespace of its own."""

import ctypes
import os
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

DRIVER = "driver"
_libc = ctypes.CDLL(None, use_errno=True)


class Loopback:
    def address_of(self, host: str) -> str:
        return "127.0.0.1"

    def inside(self, host: str) -> AbstractContextManager[None]:
        """A process that is started in the block runs on this host."""
        return nullcontext()


class Namespaces(Loopback):
    """Joined by a bridge in the driver's namespace, with no route to anywhere else."""

    def __init__(self, hosts: Sequence[str]) -> None:
        self._hosts = [DRIVER, *hosts]

    @contextmanager
    def built(self) -> Iterator[None]:
        """The calling thread moves into the driver's namespace. It takes root and iproute2."""
        with ExitStack() as undo:
            for host in self._hosts:
                _ip(f"netns add {_namespace(host)}")
                undo.callback(_ip, f"netns delete {_namespace(host)}")
                _ip("link set lo up", on=host)
            _ip("link add bridge0 up type bridge", on=DRIVER)
            _ip(f"address add {self.address_of(DRIVER)}/24 dev bridge0", on=DRIVER)
            for host in self._hosts[1:]:
                _ip(f"link add {host} type veth peer name eth0 netns {_namespace(host)}", on=DRIVER)
                _ip(f"link set {host} master bridge0 up", on=DRIVER)
                _ip(f"address add {self.address_of(host)}/24 dev eth0", on=host)
                _ip("link set eth0 up", on=host)
            with self.inside(DRIVER):
                yield

    def address_of(self, host: str) -> str:
        return f"10.0.0.{self._hosts.index(host) + 1}"

    @contextmanager
    def inside(self, host: str) -> Iterator[None]:
        with Path("/proc/thread-self/ns/net").open() as home:
            with Path("/run/netns", _namespace(host)).open() as away:
                _enter(away.fileno())
            try:
                yield
            finally:
                _enter(home.fileno())

    @contextmanager
    def cut_off(self, host: str) -> Iterator[None]:
        """Its link stays up, so its packets vanish with no error."""
        _ip(f"link set {host} nomaster", on=DRIVER)
        try:
            yield
        finally:
            _ip(f"link set {host} master bridge0", on=DRIVER)

    @contextmanager
    def unanswered(self, host: str, *, by: str) -> Iterator[None]:
        """What the host sends still arrives, so a commit may go through unconfirmed."""
        route = f"blackhole {self.address_of(host)}"
        _ip(f"route add {route}", on=by)
        try:
            yield
        finally:
            _ip(f"route delete {route}", on=by)


def free_port() -> int:
    """From below the range of outgoing connections, so that it stays free during a restart."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 10_000
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return port


def _namespace(host: str) -> str:
    return f"toolq-{os.getpid()}-{host}"


def _ip(command: str, *, on: str | None = None) -> None:
    place = ["-netns", _namespace(on)] if on else []
    subprocess.run(["ip", *place, *command.split()], check=True)


def _enter(namespace: int) -> None:
    if _libc.setns(namespace, 0):
        raise OSError(ctypes.get_errno(), "can't enter a network namespace")
