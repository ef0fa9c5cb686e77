"""How a worker finds Redis again."""

from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection

from toolq.background import RETRY_PAUSE


class EagerConsumer(Consumer):  # type: ignore[misc]
    """Celery's own pauses grow to 30 s, for which calls would lie queued with Redis back."""

    def ensure_connected(self, conn: Connection) -> Connection:
        pause = RETRY_PAUSE.total_seconds()
        conn.ensure_connection(
            interval_start=pause, interval_step=0, interval_max=pause, callback=maybe_shutdown
        )
        self.first_connection_attempt = False
        return conn
