"""Every responder by name. A model's module is imported only when the model is made."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from whoknows.errors import WhoknowsError
from whoknows.responders.base import Responder, Spec


@dataclass(frozen=True)
class Entry:
    """Where a responder's class is, what it is, and the settings that its name stands for."""

    target: str
    summary: str
    settings: dict[str, Any] = field(default_factory=dict)


RESPONDERS: dict[str, Entry] = {
    "random": Entry("heuristics:Random", "A random order"),
    "tag-rate": Entry("heuristics:TagRate", "The person's answer rate on the question's tags"),
    "logistic": Entry("linear:Logistic", "Logistic regression"),
    "rank-svm": Entry("linear:RankSvm", "RankSVM"),
}


def as_spec(model: str | Spec) -> Spec:
    """Return a name or a description of a model as a description."""
    return {"model": model} if isinstance(model, str) else dict(model)


def create(model: str | Spec, seed: int = 0, **settings: Any) -> Responder:
    """Make an unfitted responder from its name, or from its name and settings in a dict."""
    settings = as_spec(model) | settings
    name = str(settings.pop("model", "")).strip().lower()
    if name not in RESPONDERS:
        raise WhoknowsError(f"No responder is called {name!r}. Try: {', '.join(RESPONDERS)}.")
    if seed < 0:
        raise WhoknowsError("The seed must not be negative.")
    entry = RESPONDERS[name]
    module, class_name = entry.target.split(":")
    kind: type[Responder] = getattr(import_module(f"{__package__}.{module}"), class_name)
    try:
        return kind(name, kind.settings_type(**entry.settings | settings), seed)
    except ValidationError as error:
        problem = error.errors()[0]
        setting = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known = ", ".join(kind.settings_type.model_fields)
            raise WhoknowsError(f"{name} has no setting {setting!r}. It has: {known}.") from error
        raise WhoknowsError(f"{name} {setting or 'settings'}: {problem['msg']}.") from error
