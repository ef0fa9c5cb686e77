"""Service names match without regard to case."""

from collections.abc import Iterator, Mapping


class ServiceMap[Value](Mapping[str, Value]):
    """Values by service name. A lookup ignores case, and iteration yields the names as written."""

    def __init__(self, values: Mapping[str, Value] | None = None) -> None:
        self._names = list(values or ())
        self._values = {name.casefold(): value for name, value in (values or {}).items()}

    def __getitem__(self, name: str) -> Value:
        return self._values[name.casefold()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
