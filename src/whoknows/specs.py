"""How users describe a model: a name or `module:Class`, with settings, as text or as a dict."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from whoknows.errors import WhoknowsError

#: A model under the key "model", and the settings that differ from its defaults.
Spec = dict[str, Any]
Model = TypeVar("Model")

_BEFORE_A_SETTING = re.compile(r":(?=\s*\w+\s*=)")
_COMMA_OUTSIDE_A_LIST = re.compile(r",(?![^\[]*\])")


def split_models(text: str) -> list[str]:
    """The distinct models in `a,b,c`."""
    models = (model.strip() for model in _COMMA_OUTSIDE_A_LIST.split(text))
    return list(dict.fromkeys(filter(None, models)))


def labelled(models: Iterable[Model], label: Callable[[Model], str]) -> dict[str, Model]:
    """The distinct models by their labels. Those that share one are numbered, so none is lost."""
    named: dict[str, Model] = {}
    uses = Counter[str]()
    for model in models:
        if model not in named.values():
            uses[name := label(model)] += 1
            named[name if uses[name] == 1 else f"{name}#{uses[name]}"] = model
    return named


def parse_spec(text: str) -> Spec:
    """Read `name:key=value:key=value`. A name is made lower case, but `module:Class` is not."""
    model, *settings = (part.strip() for part in _BEFORE_A_SETTING.split(text))
    return dict(map(parse_setting, settings)) | {"model": model if ":" in model else model.lower()}


def parse_setting(text: str) -> tuple[str, Any]:
    """Read `key=value`. The value is TOML, `null`, or else a word or words between commas."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise WhoknowsError(f"Write a setting as NAME=VALUE, not {text!r}.")
    try:
        return key, None if value == "null" else tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, split_models(value) if "," in value else value


def format_spec(name: str, settings: Mapping[str, Any]) -> str:
    """The text that `parse_spec` reads back as this name with these settings."""
    values = (v if isinstance(v, str) else json.dumps(v, default=str) for v in settings.values())
    return ":".join([name, *map("{}={}".format, settings, values)])


def settings_error(error: ValidationError, name: str, settings: type[BaseModel]) -> WhoknowsError:
    """Say in one line what is wrong with a model's settings."""
    problem = error.errors()[0]
    setting = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = ", ".join(sorted(settings.model_fields)) or "none"
        return WhoknowsError(f"{name} has no setting {setting!r}. It has: {known}.")
    return WhoknowsError(f"{name}, {setting or 'settings'}: {problem['msg']}.")
