"""The one error that a user can cause and mend."""

import importlib
from types import ModuleType


class WhoknowsError(Exception):
    """A mistake in the input or the request. The message is one line that names the cause."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise WhoknowsError(
            f"This needs the '{extra}' extra: run pip install '.[{extra}]' in the whoknows folder."
        ) from error
