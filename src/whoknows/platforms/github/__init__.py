"""GitHub Discussions."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.discussions:Discussions")
