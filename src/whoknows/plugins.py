"""Finding code outside this package: by entry point, or by a `module:attribute` path."""

import pkgutil
import sys
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError

_found: dict[tuple[str, ...], dict[str, str]] = {}


def installed(group: str) -> dict[str, str]:
    """The lower-case names that installed packages offer in an entry-point group, with targets.

    Nothing is imported. The search reads every package's metadata, so its result is kept.
    """
    key = (group, *sys.path)
    if key not in _found:
        points = entry_points(group=group)
        _found[key] = {point.name.lower(): f"{point.module}:{point.attr}" for point in points}
    return _found[key]


def load(target: str) -> Any:
    """Import `module:attribute`. This runs code, so the target must never come from a request."""
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise WhoknowsError(f"Cannot load {target}: {error}.") from error


def load_local(target: str) -> Any:
    """As `load`, for a target that a user typed: the module may be in the current folder."""
    # Last on the path, so that no file there can stand in for an installed module.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    return load(target)
