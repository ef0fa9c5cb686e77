"""Logs a store's outage once, however many operations meet it."""

import logging

log = logging.getLogger(__name__)


class OutageLog:
    def __init__(self, store: str) -> None:
        self._store = store
        self._working: bool | None = None

    def failed(self, error: BaseException) -> str:
        """Returns a message for the error to raise."""
        message = f"can't reach {self._store}: {str(error) or type(error).__name__}"
        # A failure to connect at start-up is reported by whoever starts.
        if self._working:
            log.warning("%s", message)
            self._working = False
        return message

    def worked(self) -> None:
        if self._working is False:
            log.info("%s is back", self._store)
        self._working = True
