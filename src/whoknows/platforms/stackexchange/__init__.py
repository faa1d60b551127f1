"""Stack Exchange sites and Stack Overflow for Teams."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:StackExchange", exports=(f"{__name__}.export",))
TEAMS = Platform(site=f"{__name__}.reader:Team", exports=(f"{__name__}.teams_export",))
