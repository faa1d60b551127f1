"""Routers by name, from this package or another. Each is imported only when it is asked for."""

import inspect
from collections.abc import Mapping
from typing import Any

from whoknows import plugins
from whoknows.errors import WhoknowsError
from whoknows.routers.base import Router
from whoknows.specs import Spec, format_spec, parse_spec

#: A name, `module:Class`, either with `:key=value` settings, a dict, a class or an instance.
RouterLike = str | Mapping[str, Any] | type[Router] | Router

ENTRY_POINTS = "whoknows.routers"

_ROUTERS = {
    "random": "baselines.shuffling:RandomRouter",
    "indegree": "baselines.counting:InDegreeRouter",
    "zscore": "baselines.counting:ZScoreRouter",
    "recent": "baselines.recent:RecentRouter",
    "bm25": "baselines.bm25:Bm25Router",
    "t-mf": "tcte.router:TagFactorRouter",
    "tc-qr": "tcte.router:TopicRouter",
    "tcte-qr": "tcte.router:TemporalTopicRouter",
    "t-bger": "tcte.bger:DiffusionRouter",
    "live": "live.router:LiveRouter",
    "handoff": "live.router:HandoffRouter",
}
#: The routers of this package. Another package cannot take one of these names.
ROUTER_NAMES = tuple(_ROUTERS)


def router_class(name: str) -> type[Router]:
    """The class behind a registered name. Any other text is refused, so a request may give it."""
    if name in _ROUTERS:
        return plugins.load(f"whoknows.routers.{_ROUTERS[name]}")
    outside = plugins.installed(ENTRY_POINTS)
    if name not in outside:
        names = ", ".join(_ROUTERS | outside)
        raise WhoknowsError(f"There is no router {name!r}: choose from {names}.")
    return _checked(plugins.load(outside[name]))


def create_router(model: RouterLike, **settings: Any) -> Router:
    """An unfitted router, or the very instance that was given. An unknown setting is an error.

    `module:Class` is imported, so check a name from a request with `router_class` first.
    """
    settings = _as_spec(model) | settings
    if (period := settings.pop("refit", None)) is not None:
        return create_router(settings).refitted(period)
    kind = settings.pop("model")
    if isinstance(kind, Router):
        if settings:
            raise WhoknowsError(f"That {kind.name} router is made already: give no settings.")
        return kind
    if isinstance(kind, str):
        kind = plugins.load_local(kind) if ":" in kind else router_class(kind)
    kind = _checked(kind)
    try:
        inspect.signature(kind).bind(**settings)
    except TypeError as error:
        raise WhoknowsError(f"Cannot make the {kind.name} router: {error}.") from error
    return kind(**settings)


def is_built_in(router: Router) -> bool:
    """Whether a router's class is one of this package's, which its own tests hold to account."""
    return router.name in _ROUTERS and type(router) is router_class(router.name)


def registered_name(model: RouterLike) -> str | None:
    """The name, if `model` is no more than one. Only then does a saved model stand for it."""
    spec = _as_spec(model)
    name = spec.pop("model")
    if spec or not isinstance(name, str) or ":" in name:
        return None
    router_class(name)
    return name


def router_label(model: RouterLike) -> str:
    """What a table calls a router: its name, and the settings that were given with it."""
    spec = _as_spec(model)
    kind = spec.pop("model")
    return format_spec(kind if isinstance(kind, str) else kind.name, spec)


def _as_spec(model: RouterLike) -> Spec:
    if isinstance(model, Mapping):
        if "model" not in model:
            raise WhoknowsError("A router's description needs its name, under the key 'model'.")
        return _as_spec(model["model"]) | {k: v for k, v in model.items() if k != "model"}
    if isinstance(model, str):
        return parse_spec(model)
    return {"model": model if isinstance(model, Router) else _checked(model)}


def _checked(kind: Any) -> type[Router]:
    if not (isinstance(kind, type) and issubclass(kind, Router)):
        raise WhoknowsError(f"{kind!r} is not a router: subclass whoknows.ScoringRouter or Router.")
    if inspect.isabstract(kind):
        missing = " and ".join(sorted(kind.__abstractmethods__))
        raise WhoknowsError(f"The router {kind.__name__} must define {missing}.")
    return kind
