"""The former name, until the courier has moved."""

from whoknows.dispatch.configuration import Configuration as Setup

__all__ = ["Setup"]
