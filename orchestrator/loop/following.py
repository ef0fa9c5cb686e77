"""Follows a run from Postgres, whichever orchestrator drives it."""

from collections.abc import AsyncGenerator, Iterable
from functools import partial

from orchestrator.loop.bells import Bells
from orchestrator.loop.event_log import events_in
from orchestrator.loop.events import Accepted, Event
from orchestrator.loop.failures import ERASED, OF_STATUS, RunFailed
from orchestrator.loop.retelling import Story, retold
from toolq.background import persist
from toolq.records.runs import StoredRun
from toolq.store.archive import Archive


class Follower:
    """A background run is told from its log, so always alike. Any other is told from its items."""

    def __init__(self, archive: Archive, bells: Bells) -> None:
        self._archive = archive
        self._bells = bells

    async def so_far(self, stored: StoredRun) -> list[Event]:
        logged: list[Event] = []
        seen = 0
        while seen < stored.event_batches:
            if not (batches := (await self._archive.news(stored.run.id, seen=seen)).batches):
                raise RunFailed(ERASED)
            logged += [event for batch in batches for event in await events_in(batch)]
            seen += len(batches)
        is_all_logged = stored.run.handling.background and not stored.status.is_final
        told = logged if is_all_logged else [*logged, *retold(stored)]
        return [acceptance_of(stored), *_news(Story(), told)]

    async def to_its_end(self, run_id: str, story: Story) -> AsyncGenerator[Event]:
        """What the story lacks. It waits through an outage."""
        seen = 0
        with self._bells.listen(run_id) as ear:
            while True:
                news = await persist(partial(self._archive.news, run_id, seen=seen))
                for batch in news.batches:
                    for event in _news(story, await events_in(batch)):
                        yield event
                seen += len(news.batches)
                if news.is_the_last:
                    break
                await ear.wait(had_news=bool(news.batches))
        stored = await persist(partial(self._archive.run, run_id, with_inputs=False))
        assert stored
        if not stored.terms and stored.status not in OF_STATUS:
            raise RunFailed(ERASED)
        for event in _news(story, retold(stored)):
            yield event


def acceptance_of(stored: StoredRun) -> Accepted:
    if not stored.terms:
        raise RunFailed(ERASED)
    return Accepted(run=stored.run, terms=stored.terms, is_joined=True)


def _news(story: Story, events: Iterable[Event]) -> list[Event]:
    return [news for event in events for news in story.news_in(event)]
