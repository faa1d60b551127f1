"""Zulip: a connected organisation, and the folders that zulip-archive writes."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:ZulipSite", exports=(f"{__name__}.export",))
