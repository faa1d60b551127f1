"""Stack Exchange sites and Stack Overflow for Teams."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:StackExchange")
TEAMS = Platform(site=f"{__name__}.reader:Team", exports=(f"{__name__}.export",))
