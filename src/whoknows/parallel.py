"""The one parallel map: this machine's cores by default, a Dask cluster on request."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from whoknows.errors import WhoknowsError, require

Item = TypeVar("Item")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("client", default=None)
_inside_map: ContextVar[bool] = ContextVar("inside_map", default=False)


def cores() -> int:
    """How many cores to use: `WHOKNOWS_THREADS`, or all of them."""
    setting = os.environ.get("WHOKNOWS_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting) > 0):
        raise WhoknowsError(f"WHOKNOWS_THREADS must be a positive whole number, not {setting!r}.")
    return int(setting or os.cpu_count() or 1)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send every `parallel_map` in the block to the Dask scheduler at `address`, if given."""
    if address is None:
        yield
        return
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WhoknowsError(f"No Dask scheduler answers at {address}.") from error
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        client.close()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to each item, keeping their order.

    Local work runs on threads, since the kernels release the GIL and threads share both the
    history and the compiled code. A map inside a map runs serially, so cores are never
    oversubscribed. On a cluster `function` is pickled, once, with all that it closes over.
    """
    work = list(items)
    if _inside_map.get() or not work:
        return [function(item) for item in work]
    client = _client.get()
    if client is None:
        with ThreadPoolExecutor(min(cores(), len(work))) as pool:
            return list(pool.map(_apply, work, [function] * len(work)))
    # A task, unlike scattered data, is rebuilt by the scheduler when its worker dies.
    shared = client.submit(_Shipment(function), pure=False)
    return client.gather(client.map(_apply, work, function=shared, pure=False))


def _apply(item: Item, function: Callable[[Item], Result]) -> Result:
    token = _inside_map.set(True)
    try:
        return function(item)
    finally:
        _inside_map.reset(token)


class _Shipment:
    """Carries a value to a worker without Dask looking inside it for tasks."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __call__(self) -> object:
        return self.value
