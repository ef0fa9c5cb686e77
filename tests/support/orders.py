"""Orders for tests that call a host without a worker."""

import time
from datetime import timedelta

from toolq import jsonio
from toolq.ids import new_id
from toolq.records.calls import Caller, CallStatus, Claim, Hold
from workers.answers import order_for


def build_order(tool, arguments):
    claim = Claim(
        hold=Hold(id=new_id(), status=CallStatus.RUNNING, attempt=1, owner=""),
        arguments=jsonio.dumps(arguments).decode(),
        caller=Caller(service="default"),
        timeout=timedelta(minutes=1),
        state=None,
        sealed_credentials=None,
    )
    return order_for(tool, claim, deadline=time.time() + 60, credentials={}, on_progress=print)
