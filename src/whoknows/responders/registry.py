"""Every responder by name. A model's module is imported only when the model is made."""

import tomllib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from whoknows.errors import WhoknowsError
from whoknows.responders.base import Responder, Spec
from whoknows.responders.cache import PredictionCache
from whoknows.responders.ensembles import recipes
from whoknows.responders.features.side import SIDE_FEATURES

_MOST_SEED = 2**31


@dataclass(frozen=True)
class Entry:
    """Where a responder's class is, what it is, and the settings that its name stands for."""

    target: str
    summary: str
    settings: dict[str, Any]


def _entry(target: str, summary: str, /, **settings: Any) -> Entry:
    return Entry(target, summary, settings)


_FM = "models.factorisation:Factorisation"
_AUTOREC, _NADE = "models.neural.collaborative:AutoRec", "models.neural.collaborative:CfNade"
_AVERAGE, _STACK = "ensembles.combining:Average", "ensembles.stacking:Stack"
_SETS = ("person", "question", "implicit_questions", "implicit_people")
_SGD = {"solver": "sgd", "iterations": 30, "set_biases": False}
_FULL = {"features": (*_SETS, *SIDE_FEATURES), "within": True, "iterations": 150}

RESPONDERS: dict[str, Entry] = {
    "random": _entry("models.heuristics:Random", "A random order"),
    "tag-rate": _entry(
        "models.heuristics:TagRate", "The person's answer rate on the question's tags"
    ),
    "logistic": _entry("models.linear:Logistic", "Logistic regression"),
    "rank-svm": _entry("models.linear:RankSvm", "RankSVM"),
    "team-2-cf": _entry("models.neighbours:Team2Neighbours", "Team 2's three neighbour signals"),
    "team-3-cf": _entry(
        "models.neighbours:Team3Neighbours", "Team 3's neighbours by like behaviour"
    ),
    "team-4-cf": _entry("models.neighbours:Team4Neighbours", "Team 4's neighbours by correlation"),
    "bias": _entry(_FM, "The baseline of biases", solver="als", factors=0, iterations=30),
    "mf": _entry(_FM, "Matrix factorisation", **_SGD, biases=False, regularisation=3),
    "svd": _entry(_FM, "Matrix factorisation with biases", **_SGD),
    "svd++": _entry(_FM, "SVD with each person's implicit set", **_SGD, features=_SETS[:3]),
    "svd#": _entry(_FM, "Bidirectional SVD++", features=_SETS, iterations=150),
    "asvd": _entry(_FM, "Asymmetric SVD", features=_SETS[:3], bias_only=["person"], iterations=150),
    "asvd-bi": _entry(_FM, "Bidirectional ASVD++", features=_SETS, bias_only=["question"]),
    "fm": _entry(_FM, "Factorisation machine", **_FULL),
    "rank-fm": _entry(_FM, "Factorisation machine that ranks", **_FULL, task="ranking"),
    "xgboost": _entry("models.trees:Trees", "Boosted trees"),
    "xgboost-rank": _entry(
        "models.trees:Trees", "Boosted trees that rank", task="ranking", trees=100
    ),
    "autorec-person": _entry(_AUTOREC, "AutoRec on each person's labels"),
    "autorec-question": _entry(_AUTOREC, "AutoRec on each question's labels", by="question"),
    "cf-nade-person": _entry(_NADE, "CF-NADE on each person's labels"),
    "cf-nade-question": _entry(_NADE, "CF-NADE on each question's labels", by="question"),
    "match-srnn": _entry("models.neural.match_srnn:MatchSrnn", "Match-SRNN on the two texts"),
    "network": _entry("models.neural.network:Network", "Team 2's network with one hidden layer"),
    "vote": _entry("ensembles.combining:Vote", "Voting"),
    "average": _entry(_AVERAGE, "Averaging"),
    "bagging": _entry("ensembles.combining:Bagging", "Bagging"),
    "boosting": _entry("ensembles.combining:Boosting", "AdaBoost by resampling"),
    "blend": _entry(_STACK, "Ridge regression on whitened predictions", **recipes.BLEND),
    "stack": _entry(_STACK, "K-fold stacking"),
    "team-1": _entry(_STACK, "A ridge blend of the single models", **recipes.TEAM_1),
    "team-2": _entry(_AVERAGE, "A stack under trees, 2 to 1 with neighbours", **recipes.TEAM_2),
    "team-3": _entry(_STACK, "FM plus neighbours", **recipes.TEAM_3),
    "team-4": _entry(_STACK, "Matrix factorisation plus neighbours", **recipes.TEAM_4),
    "team-5": _entry(_STACK, "Six factorisations; nobody answers twice", **recipes.TEAM_5),
    "ensemble": _entry(_STACK, "The best blend: MCMC and graph signals, stacked", **recipes.BEST),
}


def as_spec(model: str | Path | Spec) -> Spec:
    """Return a model's description, given that, the model's name, or a TOML file that holds it."""
    if isinstance(model, dict):
        return dict(model)
    if not str(model).lower().endswith(".toml"):
        return {"model": str(model)}
    try:
        return tomllib.loads(Path(model).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise WhoknowsError(f"Cannot read the model in {model}: {error}") from error


def create(
    model: str | Spec, seed: int = 0, cache: PredictionCache | None = None, **settings: Any
) -> Responder:
    """Make an unfitted responder from its name, or from its name and settings in a dict.

    A `seed` in the dict is added to the argument, so that an ensemble can hold several runs of
    one model.
    """
    settings = (model if isinstance(model, dict) else {"model": model}) | settings
    if "model" not in settings:
        raise WhoknowsError('A model\'s description needs its name, such as model = "stack".')
    name, offset = str(settings.pop("model")).strip().lower(), settings.pop("seed", 0)
    if name not in RESPONDERS:
        raise WhoknowsError(f"No responder is called {name!r}. Try: {', '.join(RESPONDERS)}.")
    if not isinstance(offset, int) or not 0 <= seed + offset < _MOST_SEED:
        raise WhoknowsError(f"A seed is a whole number from 0 to {_MOST_SEED - 1}.")
    entry = RESPONDERS[name]
    module, class_name = entry.target.split(":")
    kind: type[Responder] = getattr(import_module(f"{__package__}.{module}"), class_name)
    try:
        responder = kind(name, kind.settings_type(**entry.settings | settings), seed + offset)
    except ValidationError as error:
        raise WhoknowsError(explained(error, name, kind.settings_type)) from error
    responder.cache = cache
    return responder


def explained(error: ValidationError, name: str, settings: type[BaseModel]) -> str:
    """Say in one line what is wrong with a model's settings."""
    problem = error.errors()[0]
    setting = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = ", ".join(sorted(settings.model_fields))
        return f"{name} has no setting {setting!r}. It has: {known}."
    return f"{name}, {setting or 'settings'}: {problem['msg']}."
