"""How users describe a model: a name or `module:Class`, with settings, as text or as a dict."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from whoknows.errors import WhoknowsError

#: A model under the key "model", and the settings that differ from its defaults.
Spec = dict[str, Any]

_BEFORE_A_SETTING = re.compile(r":(?=\s*\w+\s*=)")
_COMMA_OUTSIDE_A_LIST = re.compile(r",(?![^\[]*\])")


def split_models(text: str) -> list[str]:
    """The distinct models in `a,b,c`."""
    models = (model.strip() for model in _COMMA_OUTSIDE_A_LIST.split(text))
    return list(dict.fromkeys(filter(None, models)))


def parse_spec(text: str) -> Spec:
    """Read `name:key=value:key=value`. A name is made lower case, but `module:Class` is not."""
    model, *settings = (part.strip() for part in _BEFORE_A_SETTING.split(text))
    return dict(map(parse_setting, settings)) | {"model": model if ":" in model else model.lower()}


def parse_setting(text: str) -> tuple[str, Any]:
    """Read `key=value`. The value is JSON, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise WhoknowsError(f"Write a setting as name=value, not {text!r}.")
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        return key, value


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
