"""Gitea and Forgejo, which have the same API."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(site=f"{__name__}.reader:Gitea")
