"""The Celery settings that workers and Flower share."""

import os

from celery import Celery

from toolq.broker.address import BrokerAddress
from toolq.keepalive import TCP_OPTIONS
from toolq.records.calls import LANES


def celery_app(broker_url: str) -> Celery:
    # Those are meant for some other program, and would win over these settings.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    address = BrokerAddress.parse(broker_url)
    app = Celery("toolq", set_as_current=False)
    app.conf.update(
        broker_url=address.plain_url(),
        broker_use_ssl=address.tls,
        broker_transport_options={
            "ack_emulation": False,
            "priority_steps": list(range(LANES)),
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
            "socket_keepalive_options": TCP_OPTIONS,
        },
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_ignore_result=True,
        worker_consumer="toolq.broker.celery_consumer:EagerConsumer",
        worker_send_task_events=True,
        worker_disable_rate_limits=True,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # Moot with no late acks.
        worker_enable_prefetch_count_reduction=False,
    )
    return app
