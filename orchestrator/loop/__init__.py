"""The one loop. It starts, follows and cancels runs, of which every API is a view."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Container
from contextlib import aclosing
from dataclasses import dataclass

from orchestrator.loop.bells import Bells
from orchestrator.loop.byte_budget import ByteBudget
from orchestrator.loop.drivers import Drivers
from orchestrator.loop.events import CallEnded, CallProgressed, Ended, Event
from orchestrator.loop.failures import INTERRUPTED, RunFailed
from orchestrator.loop.following import Follower, acceptance_of
from orchestrator.loop.opening import Asked, Opener
from orchestrator.loop.repeats import run_to_join
from orchestrator.loop.retelling import Story
from toolq.errors import AlreadyTaken
from toolq.ids import new_id
from toolq.node import Node
from toolq.records.runs import Run, Status, StoredRun


@dataclass(frozen=True, kw_only=True)
class Loop:
    node: Node
    opener: Opener
    drivers: Drivers
    follower: Follower
    bells: Bells
    byte_budget: ByteBudget
    services_with_webhooks: Container[str]

    async def converse(self, asked: Asked) -> AsyncGenerator[Event]:
        """From `Accepted` to `Ended`. Closing it sooner cancels a run that isn't detached."""
        await self.node.heartbeat.require_the_store()
        archive = self.node.store.archive
        if not (earlier := await run_to_join(asked, archive)):
            is_accepted = False
            try:
                async with aclosing(self._start(asked)) as events:
                    async for event in events:
                        is_accepted = True
                        yield event
                return
            except AlreadyTaken, RunFailed:  # Its twin may have come in between.
                if is_accepted or not (earlier := await run_to_join(asked, archive)):
                    raise
        async with aclosing(self.follow(earlier)) as events:
            async for event in events:
                yield event

    async def follow(self, stored: StoredRun) -> AsyncGenerator[Event]:
        """From `Accepted` to `Ended`."""
        yield acceptance_of(stored)
        async with aclosing(self.follower.to_its_end(stored.run.id, Story())) as events:
            async for event in events:
                yield event

    async def call(
        self, asked: Asked, on_progress: Callable[[object], Awaitable[None]] | None = None
    ) -> CallEnded:
        """For a run of one call and no model."""
        async with aclosing(self.converse(asked)) as events:
            async for event in events:
                match event:
                    case CallProgressed() if on_progress:
                        await on_progress(event.payload)
                    case CallEnded():
                        ended = event
                    case Ended() if event.end.failure:
                        raise RunFailed(event.end.failure)
        return ended

    async def cancel(self, run: Run) -> None:
        """Whichever orchestrator drives it. One that has ended stays as it is."""
        if await self.node.abort_run(run.id, Status.CANCELLED):
            self.drivers.stop(run.id)
            self.bells.ring(run.id, run.handling.conversation_id)

    async def _start(self, asked: Asked) -> AsyncGenerator[Event]:
        asked = await self.opener.open(asked)
        run = self._new_run(asked)
        feed = self.drivers.start(run, asked.terms, list(asked.items), asked.reservation)
        story, is_accepted = Story(), False
        try:
            async for event in feed:
                for news in story.news_in(event):
                    yield news
                is_accepted = True
                if story.has_ended:
                    return
                if run.handling.background:  # Its events count only once they are committed.
                    break
            feed.leave()
            if not is_accepted:
                raise RunFailed(INTERRUPTED)
            async with aclosing(self.follower.to_its_end(run.id, story)) as events:
                async for event in events:
                    yield event
        finally:
            feed.leave()
            if not run.handling.is_detached:
                self.drivers.stop(run.id)

    def _new_run(self, asked: Asked) -> Run:
        terms, credentials, handling = asked.terms, asked.credentials, asked.handling
        return Run(
            id=new_id(),
            kind=asked.kind,
            caller=terms.caller,
            owner=self.node.process.id,
            sealed_credentials=self.node.seal.close(credentials) if credentials else None,
            scope=terms.scope,
            retained_run_ids=terms.retained_run_ids,
            handling=handling,
            inputs=len(asked.items),
            has_webhook=handling.background and terms.caller.service in self.services_with_webhooks,
            traceparent=asked.traceparent if self.node.signals.tracer else None,
        )
