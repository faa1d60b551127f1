"""The keys that a chat adds to the `[site]` section of the settings file."""

from typing import Literal

from whoknows.platforms.settings import SiteSettings


class ChatSettings(SiteSettings):
    """A connected chat. Its token is read from WHOKNOWS_SITE_TOKEN."""

    channels: tuple[str, ...] = ()
    """The help channels, by name or id. With none, the public channels that the bot is in."""
    invite: Literal["direct", "thread"] = "direct"
    """Invite each person by a direct message, or everyone by one mention in the thread."""
