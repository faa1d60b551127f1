"""Routers by name. Each is imported only when it is asked for."""

import importlib
from typing import TYPE_CHECKING, Any

from whoknows.errors import WhoknowsError

if TYPE_CHECKING:
    from whoknows.routers.base import Router

_ROUTERS = {
    "random": "baselines.shuffling:RandomRouter",
    "indegree": "baselines.counting:InDegreeRouter",
    "zscore": "baselines.counting:ZScoreRouter",
    "recent": "baselines.recent:RecentRouter",
    "t-mf": "tcte.router:TagFactorRouter",
    "tc-qr": "tcte.router:TopicRouter",
    "tcte-qr": "tcte.router:TemporalTopicRouter",
    "t-bger": "tcte.bger:DiffusionRouter",
    "live": "live.router:LiveRouter",
}
ROUTER_NAMES = tuple(_ROUTERS)


def router_class(name: str) -> "type[Router]":
    """The class behind a router's name."""
    if name not in _ROUTERS:
        raise WhoknowsError(f"There is no router {name!r}: choose from {', '.join(ROUTER_NAMES)}.")
    module, attribute = _ROUTERS[name].split(":")
    return getattr(importlib.import_module(f"whoknows.routers.{module}"), attribute)


def create_router(name: str, **settings: Any) -> "Router":
    """An unfitted router. A setting that it does not have is an error."""
    return router_class(name)(**settings)
