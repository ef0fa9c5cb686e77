"""Postgres, the only truth. It is spoken to in operations, never in rows."""

from typing import Self

from toolq.store.admissions import AdmissionStore
from toolq.store.archive import Archive
from toolq.store.budgets import BudgetStore
from toolq.store.cache import CacheStore
from toolq.store.calls import CallStore
from toolq.store.catalogs import CatalogStore
from toolq.store.conversations import ConversationStore
from toolq.store.database import Database
from toolq.store.disk import DiskProbe
from toolq.store.erasure import Eraser
from toolq.store.files import FileStore
from toolq.store.installation import InstallationStore
from toolq.store.keys import KeyStore
from toolq.store.limits import LimitStore
from toolq.store.pools import PoolStore
from toolq.store.processes import ProcessStore
from toolq.store.pruning import Pruner
from toolq.store.rollups import Rollups
from toolq.store.run_search import RunSearch
from toolq.store.runs import RunStore
from toolq.store.states import StateStore
from toolq.store.strays import StrayStore
from toolq.store.subjects import SubjectStore
from toolq.store.timelines import TimelineStore
from toolq.store.trends import TrendStore
from toolq.store.usage import UsageStore
from toolq.store.webhooks import WebhookStore


class Store:
    def __init__(self, url: str) -> None:
        self.database = Database(url)
        self.disk = DiskProbe(self.database)
        self.runs = RunStore(self.database)
        self.archive = Archive(self.database)
        self.run_search = RunSearch(self.database)
        self.timelines = TimelineStore(self.database)
        self.conversations = ConversationStore(self.database)
        self.webhooks = WebhookStore(self.database)
        self.calls = CallStore(self.database)
        self.strays = StrayStore(self.database)
        self.admissions = AdmissionStore(self.database)
        self.cache = CacheStore(self.database)
        self.limits = LimitStore(self.database)
        self.subjects = SubjectStore(self.database)
        self.budgets = BudgetStore(self.database)
        self.states = StateStore(self.database)
        self.files = FileStore(self.database)
        self.catalogs = CatalogStore(self.database)
        self.processes = ProcessStore(self.database)
        self.pools = PoolStore(self.database)
        self.keys = KeyStore(self.database)
        self.installation = InstallationStore(self.database)
        self.rollups = Rollups(self.database)
        self.usage = UsageStore(self.database, self.rollups, self.installation)
        self.trends = TrendStore(self.database, self.rollups)
        self.pruner = Pruner(self.database)
        self.eraser = Eraser(self.database)

    async def __aenter__(self) -> Self:
        try:
            await self.database.require_schema()
            await self.installation.load()
        except BaseException:
            await self.database.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.database.close()
