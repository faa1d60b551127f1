"""Discourse forums."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:Forum", exports=(f"{__name__}.export",))
