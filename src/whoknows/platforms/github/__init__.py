"""GitHub: discussions, issues and pull requests."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:GitHub", exports=(f"{__name__}.export",))
