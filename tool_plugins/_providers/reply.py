"""A provider's answer, read with JMESPath expressions."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, cast

import httpx2
import jmespath
from pydantic import TypeAdapter, ValidationError

from .failures import Fault
from .redaction import Redactor

_adapter_of = cache(TypeAdapter[Any])


class Reply:
    def __init__(self, provider: str, response: httpx2.Response, redactor: Redactor) -> None:
        self._provider = provider
        self._headers = response.headers
        self.status = response.status_code
        try:
            self.body = redactor.in_json(response.json())
        except ValueError:
            self.body = None

    def text(self, path: str) -> str:
        """Empty if there is none. An error's code may come as a number or as a string."""
        found = jmespath.search(path, self.body)
        return str(found) if isinstance(found, str | int) else ""

    def read[Shape](self, shape: type[Shape], path: str) -> Shape:
        """Raises Fault if what is there doesn't have this shape."""
        if self.body is None:
            raise Fault(self._provider, "its reply is not JSON")
        try:
            found = jmespath.search(path, self.body)
            return cast(Shape, _adapter_of(cast(Any, shape)).validate_python(found))
        except ValidationError:
            raise Fault(self._provider, "its reply lacks the expected fields") from None

    @property
    def forbids_retry(self) -> bool:
        return self._headers.get("X-Should-Retry") == "false"

    @property
    def retry_after(self) -> timedelta | None:
        for header, unit in (("Retry-After-Ms", "milliseconds"), ("Retry-After", "seconds")):
            with suppress(KeyError, ValueError, OverflowError):
                return timedelta(**{unit: float(self._headers[header])})
        with suppress(KeyError, ValueError, TypeError):
            return parsedate_to_datetime(self._headers["Retry-After"]) - datetime.now(UTC)
        return None
