"""A worker's hosts, and which call gets a place in one next."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from weakref import WeakKeyDictionary, WeakSet

from toolq.background import Background
from toolq.config import PoolConfig
from toolq.process_tree import find_descendants, zombies_by_parent
from toolq.records.results import Outcome
from workers.hosts.host import Host, LoadFailure
from workers.hosts.launcher import Launcher
from workers.hosts.leaks import LeakHistory, LeakMonitor
from workers.hosts.line import Line
from workers.hosts.messages import HostMessage
from workers.toolbox import HostKind, Plugin, ServedTool

_TIDY_AFTER = timedelta(seconds=2)
_STARTS_AT_ONCE = 8
_SECONDS_AFTER_A_FAILURE = 5
_COUNT_ZOMBIES_AFTER = timedelta(seconds=20)
_MOST_ZOMBIES = 50
log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class Berth:
    """A host, and how many calls hold a place in it."""

    host: Host = field(init=False)
    kind: HostKind
    monitor: LeakMonitor
    starting: bool = True
    is_recycled: bool = False
    calls: int = 0
    last_used: float = field(default_factory=time.monotonic)

    @property
    def accepts_calls(self) -> bool:
        return self.host.accepts_calls and not self.starting

    @property
    def idle(self) -> bool:
        return not self.calls and self.accepts_calls


class Fleet:
    def __init__(self, limits: PoolConfig, launcher: Launcher, background: Background) -> None:
        self.tools: Mapping[str, ServedTool] = {}
        self._limits = limits
        self._launcher = launcher
        self._background = background
        self._berths: dict[HostKind, list[Berth]] = {}
        self._waiting: dict[ServedTool, Line[asyncio.Future[Berth]]] = {}
        self._running: Counter[ServedTool] = Counter()
        self._placed = 0
        # Weak keys let a replaced plugin be freed, with its source and its secrets.
        self._failed_at: WeakKeyDictionary[Plugin, float] = WeakKeyDictionary()
        self._leak_histories: WeakKeyDictionary[Plugin, LeakHistory] = WeakKeyDictionary()
        self.outdated: WeakSet[Plugin] = WeakSet()
        """The plugins for which a host has described other tools than those on offer."""
        self.found_outdated = asyncio.Event()
        background.every(_COUNT_ZOMBIES_AFTER, self._retire_hosts_full_of_zombies)
        background.every(min(limits.idle_timeout, _TIDY_AFTER), self._stop_idle_hosts)
        background.every(_TIDY_AFTER, self._retry_failed_starts)
        background.every(_TIDY_AFTER, self._sample_idle_hosts)

    @property
    def pids(self) -> list[int]:
        """Safe to read from another thread."""
        return [pid for kind in list(self._berths.values()) for b in kind if (pid := b.host.pid)]

    def serve(self, tools: Mapping[str, ServedTool]) -> None:
        """Calls that have begun with the tools before end with those."""
        self.tools = tools

    def take(self, tool: ServedTool) -> Berth | None:
        """A place, if one is free and nobody waits for it."""
        return None if tool in self._waiting else self._place(tool)

    async def wait(self, tool: ServedTool, lane: int = 0) -> Berth:
        """The next free place. Raises LoadFailure if no host can be started."""
        future: asyncio.Future[Berth] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tool, Line()).join(lane, future)
        self._serve_waiting()
        return await future

    def release(self, tool: ServedTool, berth: Berth) -> None:
        berth.calls -= 1
        berth.last_used = time.monotonic()
        self._running[tool] -= 1
        if not self._running[tool]:
            del self._running[tool]
        self._placed -= 1
        if self._waiting:
            self._serve_waiting()

    def turn_away(self, error: Exception, kind: HostKind | None = None) -> None:
        """Fails the calls that wait: all of them, or those for one kind of host."""
        for tool in [tool for tool in self._waiting if kind in (None, tool.kind)]:
            for future in self._waiting.pop(tool):
                if not future.done():
                    future.set_exception(error)

    def _room_for(self, tool: ServedTool) -> int:
        calls, processes = self._limits.concurrency, self._limits.processes
        if len(self.tools) > 1:
            calls, processes = _share_of(calls), _share_of(processes)
        most = min(calls, processes * tool.kind.calls)
        return min(most - self._running[tool], self._limits.concurrency - self._placed)

    def _place(self, tool: ServedTool) -> Berth | None:
        if self._room_for(tool) <= 0:
            return None
        # Always the first that fits, so that the last ones fall idle and stop.
        for berth in self._berths.get(tool.kind, ()):
            if berth.calls < tool.kind.calls and berth.accepts_calls:
                berth.calls += 1
                self._running[tool] += 1
                self._placed += 1
                return berth
        return None

    def _serve_waiting(self) -> None:
        for tool in sorted(self._waiting, key=self._running.__getitem__):
            queue = self._waiting[tool]
            while queue:
                if queue.first.done():
                    queue.pop()
                elif berth := self._place(tool):
                    queue.pop().set_result(berth)
                else:
                    self._add_hosts(tool, min(len(queue), self._room_for(tool)))
                    break
            else:
                del self._waiting[tool]

    def _add_hosts(self, tool: ServedTool, calls: int) -> None:
        berths = self._berths.get(tool.kind, [])
        failed_at = self._failed_at.get(tool.kind.plugin, -math.inf)
        has_just_failed = time.monotonic() < failed_at + _SECONDS_AFTER_A_FAILURE
        if has_just_failed and not all(berth.host.dying for berth in berths):
            return
        wanted = min(math.ceil(calls / tool.kind.calls), _STARTS_AT_ONCE)
        for _ in range(wanted - sum(berth.starting for berth in berths)):
            if sum(map(len, self._berths.values())) >= self._limits.processes:
                self._evict_for(tool)
                return
            self._add_host(tool.kind)

    def _add_host(self, kind: HostKind) -> None:
        plugin = kind.plugin
        history = self._leak_histories.setdefault(plugin, LeakHistory())
        runs_in_python = plugin.source.format.is_python or plugin.source.is_remote
        berth = Berth(kind, LeakMonitor(history, reports_exhaustion=runs_in_python))
        berth.host = Host(plugin, self._host_changed, partial(self._check_answer, berth))
        self._berths.setdefault(kind, []).append(berth)
        self._background.spawn(self._start(berth))

    def _evict_for(self, tool: ServedTool) -> None:
        """Stops an idle host of another kind. One that is in demand yields only to the starved."""
        berths = self._all_berths()
        if any(berth.host.dying for berth in berths):
            return
        spared = {other.kind for other in self._waiting} if self._running[tool] else {tool.kind}
        if idle := [berth for berth in berths if berth.idle and berth.kind not in spared]:
            min(idle, key=lambda berth: berth.last_used).host.kill()

    async def _start(self, berth: Berth) -> None:
        kind = berth.kind
        try:
            await berth.host.start(self._launcher, concurrent=kind.concurrent)
        except (LoadFailure, OSError) as error:
            berth.host.kill()
            self._failed_at[kind.plugin] = time.monotonic()
            # As long as any host is left, the calls can take turns in that.
            if all(other.host.dying for other in self._berths[kind]):
                self.turn_away(LoadFailure(error), kind)
        else:
            if berth.host.outdated_tools:
                self._report_outdated(kind.plugin)
            await self._track_processes(berth)
        berth.starting, berth.last_used = False, time.monotonic()
        self._host_changed()

    async def _track_processes(self, berth: Berth) -> None:
        """An MCP server's leak is in a descendant. Those of other hosts end with their calls."""
        if pid := berth.host.pid:
            has_server = berth.kind.plugin.source.is_stdio_server
            descendants = await asyncio.to_thread(find_descendants, pid) if has_server else []
            berth.monitor.track_processes([pid, *descendants])

    def _check_answer(self, berth: Berth, tool: str, answer: HostMessage) -> None:
        if answer.get("is_outdated"):
            self._report_outdated(berth.kind.plugin)
            self._recycle(berth, "its server's tools have changed")
        elif cause := berth.monitor.check_answer(tool, answer):
            self._recycle(berth, cause)
        elif berth.monitor.has_lost_process and answer["result"]["outcome"] is Outcome.OK:
            berth.monitor.has_lost_process = False  # Its MCP server has been started again.
            self._background.spawn(self._track_processes(berth))

    def _report_outdated(self, plugin: Plugin) -> None:
        log.warning("%s describes other tools than those on offer", plugin.source.name)
        self.outdated.add(plugin)
        self.found_outdated.set()

    def _recycle(self, berth: Berth, cause: str) -> None:
        if not (berth.is_recycled or berth.host.dying):
            berth.is_recycled = True
            plugin = berth.kind.plugin.source.name
            log.warning("recycling host %s of %s: %s", berth.host.pid, plugin, cause)
            berth.host.retire()

    def _host_changed(self) -> None:
        for kind, berths in list(self._berths.items()):
            berths[:] = [berth for berth in berths if berth.starting or not berth.host.is_gone]
            if not berths:
                del self._berths[kind]
        self._serve_waiting()

    async def _retry_failed_starts(self) -> None:
        """Nothing else would, while the hosts that did start stay busy."""
        if self._failed_at:
            self._serve_waiting()

    async def _sample_idle_hosts(self) -> None:
        """A thread or a timer may leak between calls."""
        for berth in self._all_berths():
            if berth.idle and (cause := berth.monitor.sample()):
                self._recycle(berth, cause)

    async def _stop_idle_hosts(self) -> None:
        since = time.monotonic() - self._limits.idle_timeout.total_seconds()
        current = {tool.kind for tool in self.tools.values()}
        for berth in self._all_berths():
            if berth.idle and (berth.last_used < since or berth.kind not in current):
                berth.host.kill()

    async def _retire_hosts_full_of_zombies(self) -> None:
        """A host adopts orphans, but can't reap them: it would take a tool's own children too."""
        if berths := self._all_berths():
            zombies = await asyncio.to_thread(zombies_by_parent)
            for berth in berths:
                if zombies[berth.host.pid or 0] > _MOST_ZOMBIES:
                    self._recycle(berth, f"it has over {_MOST_ZOMBIES} unreaped children")

    def _all_berths(self) -> list[Berth]:
        return [berth for berths in self._berths.values() for berth in berths]


def _share_of(limit: int) -> int:
    """No tool may fill its pool: an eighth of each limit is kept for the others."""
    return max(1, limit - math.ceil(limit / 8))
