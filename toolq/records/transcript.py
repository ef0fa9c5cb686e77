"""Which of a list's items belong together."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from toolq.ids import new_id
from toolq.records.items import Call, Item, Reasoning
from toolq.records.results import Result


def labels(items: Sequence[Item]) -> list[str]:
    """For each item, the id of the listed item with which it stands and falls.

    That is its own, or for a result its call's, or else the next one's.
    """
    found: list[str] = []
    unanswered: deque[str] = deque()
    for item in items:
        if isinstance(item, Result):
            found.append(unanswered.popleft())
        else:
            found.append("" if isinstance(item, Reasoning) else item.id)
        if isinstance(item, Call):
            unanswered.append(item.id)
    for at in reversed(range(len(found) - 1)):
        found[at] = found[at] or found[at + 1]
    return found


def listed(items: Sequence[Item]) -> Iterator[list[Item]]:
    """The parts of each listed item: a call and its result, or the messages of one reply."""
    groups: dict[str, list[Item]] = {}
    for label, item in zip(labels(items), items, strict=True):
        if isinstance(item, Result) or (not isinstance(item, Reasoning) and item.id):
            groups.setdefault(label, []).append(item)
    return iter(groups.values())


def with_new_ids(items: Iterable[Item], taken: Iterable[str]) -> list[Item]:
    """In the place of those that are taken. Items that shared one still do."""
    new_ids = {id: new_id() for id in taken}
    return [
        item
        if isinstance(item, Reasoning | Result) or item.id not in new_ids
        else replace(item, id=new_ids[item.id])
        for item in items
    ]
