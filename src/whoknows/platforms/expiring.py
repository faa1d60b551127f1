"""Facts about a site that can change at any time, and are too dear to ask for at each use."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from whoknows.platforms import client

_Value = TypeVar("_Value")


class Expiring(Generic[_Value]):
    """Values that are asked for again once they are some seconds old."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._kept: dict[Hashable, tuple[float, _Value]] = {}

    def get(self, key: Hashable, ask: Callable[[], _Value]) -> _Value:
        """The value that is kept under a key, or else what `ask` returns."""
        if key not in self._kept or client.now() - self._kept[key][0] > self._seconds:
            value = ask()
            self._kept[key] = (client.now(), value)
        return self._kept[key][1]
