"""Responders by name, from this package or another. Each is imported only when it is made."""

import inspect
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from whoknows import plugins
from whoknows.errors import WhoknowsError
from whoknows.responders.base import Responder
from whoknows.responders.cache import PredictionCache
from whoknows.responders.ensembles import recipes
from whoknows.responders.features.side import SIDE_FEATURES
from whoknows.specs import Spec, parse_spec, settings_error

#: A name or `module:Class`, with any `:key=value` settings, a TOML file, a dict, a class or an
#: instance.
ResponderLike = str | Path | Mapping[str, Any] | type[Responder] | Responder

ENTRY_POINTS = "whoknows.responders"
_MOST_SEED = 2**31


@dataclass(frozen=True)
class Preset:
    """Where a responder's class is, what it is, and the settings that its name stands for."""

    target: str
    summary: str
    settings: dict[str, Any]


def _preset(target: str, summary: str, /, **settings: Any) -> Preset:
    return Preset(target, summary, settings)


_FM = "models.factorisation:Factorisation"
_AUTOREC, _NADE = "models.neural.collaborative:AutoRec", "models.neural.collaborative:CfNade"
_AVERAGE, _STACK = "ensembles.combining:Average", "ensembles.stacking:Stack"
_SETS = ("person", "question", "implicit_questions", "implicit_people")
_SGD = {"solver": "sgd", "iterations": 30, "set_biases": False}
_QUICK_SGD = {"iterations": 20, "batches": 2, "learning_rate": 0.3}
_FULL = {"features": (*_SETS, *SIDE_FEATURES), "within": True, "iterations": 150}

RESPONDERS: dict[str, Preset] = {
    "random": _preset("models.heuristics:Random", "A random order"),
    "tag-rate": _preset(
        "models.heuristics:TagRate", "The person's answer rate on the question's tags"
    ),
    "logistic": _preset("models.linear:Logistic", "Logistic regression"),
    "rank-svm": _preset("models.linear:RankSvm", "RankSVM"),
    "team-2-cf": _preset("models.neighbours:Team2Neighbours", "Team 2's three neighbour signals"),
    "team-3-cf": _preset(
        "models.neighbours:Team3Neighbours", "Team 3's neighbours by like behaviour"
    ),
    "team-4-cf": _preset("models.neighbours:Team4Neighbours", "Team 4's neighbours by correlation"),
    "bias": _preset(_FM, "The baseline of biases", solver="als", factors=0, iterations=30),
    "mf": _preset(_FM, "Matrix factorisation", **_SGD, biases=False, regularisation=3),
    "svd": _preset(_FM, "Matrix factorisation with biases", **_SGD | _QUICK_SGD),
    "svd++": _preset(_FM, "SVD with each person's implicit set", **_SGD, features=_SETS[:3]),
    "svd#": _preset(_FM, "Bidirectional SVD++", features=_SETS, iterations=150),
    "asvd": _preset(
        _FM, "Asymmetric SVD", features=_SETS[:3], bias_only=["person"], iterations=150
    ),
    "asvd-bi": _preset(_FM, "Bidirectional ASVD++", features=_SETS, bias_only=["question"]),
    "fm": _preset(_FM, "Factorisation machine", **_FULL),
    "rank-fm": _preset(_FM, "Factorisation machine that ranks", **_FULL, task="ranking"),
    "xgboost": _preset("models.trees:Trees", "Boosted trees"),
    "xgboost-rank": _preset(
        "models.trees:Trees", "Boosted trees that rank", task="ranking", trees=100
    ),
    "autorec-person": _preset(_AUTOREC, "AutoRec on each person's labels"),
    "autorec-question": _preset(_AUTOREC, "AutoRec on each question's labels", by="question"),
    "cf-nade-person": _preset(_NADE, "CF-NADE on each person's labels"),
    "cf-nade-question": _preset(_NADE, "CF-NADE on each question's labels", by="question"),
    "match-srnn": _preset("models.neural.match_srnn:MatchSrnn", "Match-SRNN on the two texts"),
    "network": _preset(
        "models.neural.perceptron:Perceptron", "Team 2's network with one hidden layer"
    ),
    "vote": _preset("ensembles.combining:Vote", "Voting"),
    "average": _preset(_AVERAGE, "Averaging"),
    "bagging": _preset("ensembles.combining:Bagging", "Bagging"),
    "boosting": _preset("ensembles.combining:Boosting", "AdaBoost by resampling"),
    "blend": _preset(_STACK, "Ridge regression on whitened predictions", **recipes.BLEND),
    "stack": _preset(_STACK, "K-fold stacking"),
    "team-1": _preset(_STACK, "A ridge blend of the single models", **recipes.TEAM_1),
    "team-2": _preset(_AVERAGE, "A stack under trees, 2 to 1 with neighbours", **recipes.TEAM_2),
    "team-3": _preset(_STACK, "FM plus neighbours", **recipes.TEAM_3),
    "team-4": _preset(_STACK, "Matrix factorisation plus neighbours", **recipes.TEAM_4),
    "team-5": _preset(_STACK, "Six factorisations; nobody answers twice", **recipes.TEAM_5),
    "ensemble": _preset(_STACK, "The best blend: MCMC and graph signals, stacked", **recipes.BEST),
}


#: The classes that were given in place of a name, by the `module:Class` that stands for each.
_GIVEN: dict[str, type[Responder]] = {}


def responder_summaries() -> dict[str, str]:
    """Every name, with a few words on it. Another package cannot take one of `RESPONDERS`."""
    own = {name: preset.summary for name, preset in RESPONDERS.items()}
    outside = plugins.installed(ENTRY_POINTS).items()
    return own | {name: f"Installed from {target}" for name, target in outside if name not in own}


def as_spec(model: ResponderLike) -> Spec:
    """Return a model as a dict: its name or `module:Class`, with its settings."""
    if isinstance(model, Mapping):
        if "model" not in model:
            raise WhoknowsError('A model\'s description needs its name, such as model = "stack".')
        return as_spec(model["model"]) | {k: v for k, v in model.items() if k != "model"}
    if isinstance(model, Responder):
        registered = model.name in responder_summaries() and _class_of(model.name) is type(model)
        return model.spec | {"seed": model.seed} | ({} if registered else as_spec(type(model)))
    if isinstance(model, type):
        _GIVEN[path := f"{model.__module__}:{model.__qualname__}"] = model
        return {"model": path}
    if not str(model).lower().endswith(".toml"):
        return parse_spec(str(model))
    try:
        return tomllib.loads(Path(model).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise WhoknowsError(f"Cannot read the model in {model}: {error}") from error


def create(
    model: ResponderLike, seed: int = 0, cache: PredictionCache | None = None, **settings: Any
) -> Responder:
    """Make an unfitted responder. An instance gives its class, its settings and its seed.

    A `seed` among the settings is added to the argument, so that an ensemble can hold several
    runs of one model.
    """
    settings = as_spec(as_spec(model) | settings)
    name, offset = settings.pop("model"), settings.pop("seed", 0)
    if not isinstance(offset, int) or not 0 <= seed + offset < _MOST_SEED:
        raise WhoknowsError(f"A seed is a whole number from 0 to {_MOST_SEED - 1}.")
    kind, preset = _class_of(name), RESPONDERS[name].settings if name in RESPONDERS else {}
    try:
        responder = kind(name, kind.settings_type(**preset | settings), seed + offset)
    except ValidationError as error:
        raise settings_error(error, name, kind.settings_type) from error
    # The cache cannot tell when the code of another package changes.
    if all(named in RESPONDERS for named in models_in(responder.spec)):
        responder.cache = cache
    return responder


def models_in(spec: Spec) -> Iterator[str]:
    """Yield the name of a model, and of every member of it at any depth."""
    yield spec["model"]
    for member in (*spec.get("members", ()), *([spec["member"]] if "member" in spec else ())):
        yield from models_in(as_spec(member))


def _class_of(name: str) -> type[Responder]:
    if name in RESPONDERS:
        return plugins.load(f"{__package__}.{RESPONDERS[name].target}")
    if ":" in name:
        kind = _GIVEN.get(name) or plugins.load_local(name)
    elif name in plugins.installed(ENTRY_POINTS):
        kind = plugins.load(plugins.installed(ENTRY_POINTS)[name])
    else:
        names = ", ".join(responder_summaries())
        raise WhoknowsError(f"No responder is called {name!r}. Try: {names}.")
    if not (isinstance(kind, type) and issubclass(kind, Responder)) or inspect.isabstract(kind):
        raise WhoknowsError(f"{name} must subclass Responder, and define _fit and _predict.")
    if list(inspect.signature(kind).parameters) != ["name", "settings", "seed"]:
        raise WhoknowsError(f"{name} must keep its options in `settings_type`, not in __init__.")
    return kind
