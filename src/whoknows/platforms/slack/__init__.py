"""Slack: workspace exports, a connected workspace, and direct messages for any community."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(
    site=f"{__name__}.reader:SlackSite",
    exports=(f"{__name__}.export",),
    channel=f"{__name__}.channel:SlackChannel",
    settings=f"{__name__}.settings:Slack",
)
