"""Apache Answer."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:ApacheAnswer")
