"""The settings as a commented TOML file in the workspace."""

import inspect
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError
from whoknows.store.layout import SETTINGS

_HEADING = """\
# Settings for `whoknows serve`. A running service takes up changes within seconds, but for its
# host and port. Secrets never go in this file: they are read from the environment.
"""


def settings_path(workspace: Path | str) -> Path:
    """Where a workspace keeps its settings."""
    return Path(workspace) / SETTINGS


def read_settings(workspace: Path | str) -> Settings:
    """The workspace's settings, or the defaults if it has no file."""
    path = settings_path(workspace)
    return _parse(_text(path), path) if path.exists() else Settings()


def update_settings(workspace: Path | str, changes: Mapping[str, Mapping[str, Any]]) -> Settings:
    """Set keys, given by table, and keep the comments. None removes a key.

    A missing file is first written with the defaults. Invalid changes leave the file as it was.
    """
    path = settings_path(workspace)
    if path.exists():
        text = _text(path)
        _parse(text, path)
    else:
        text = template()
    present = tomllib.loads(text)
    for name, values in changes.items():
        for key in values.keys() - present.get(name, {}).keys():
            if values[key] is not None:
                text = _uncomment(text, name, key)
    document = tomlkit.parse(text)
    for name, values in changes.items():
        table = document.setdefault(name, tomlkit.table())
        for key, value in values.items():
            if value is None:
                table.pop(key, None)
            else:
                table[key] = _inline(value)
    text = tomlkit.dumps(document)
    settings = _parse(text, path)
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
    return settings


def template() -> str:
    """A settings file with every key, its meaning and its default."""
    lines = [_HEADING]
    for name, section in Settings():
        if section is None:
            continue
        lines += [f"[{name}]", f"# {inspect.getdoc(section)}", ""]
        for key, field in type(section).model_fields.items():
            value = field.examples[0] if field.examples else field.default
            line = f"{key} = {_inline(value).as_string()}"
            # What is not written down follows the defaults of later releases.
            stated = not field.examples and name != "policy"
            lines += [f"# {field.description}", line if stated else f"# {line}"]
        lines.append("")
    return "\n".join(lines)


def _uncomment(text: str, table: str, key: str) -> str:
    """Turn a key's example into a setting, so that its value lands under its own comment."""
    example = rf"(?m)(^\[{re.escape(table)}\]\n(?:(?!\[).*\n)*?)# {re.escape(key)} = .*$"
    return re.sub(example, rf"\g<1>{key} = 0", text, count=1)


def _inline(value: Any) -> tomlkit.items.Item:
    if not isinstance(value, Mapping):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise WhoknowsError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def _parse(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise WhoknowsError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise WhoknowsError(f"In {path}, {describe(error)}.") from None


def describe(error: ValidationError) -> str:
    """The first thing wrong with some settings, as a phrase."""
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        return f"there is no setting called {key}"
    message = first["msg"].removeprefix("Value error, ")
    return f"{key}: {message[0].lower()}{message[1:]}" if key else message
