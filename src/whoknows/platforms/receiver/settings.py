"""The `[webhook]` section of the settings file."""

from pydantic import Field

from whoknows.platforms.settings import Section, WebAddress


class Webhook(Section):
    """A receiver of your own. The signing secret is read from WHOKNOWS_WEBHOOK_SECRET."""

    url: WebAddress | None = Field(default=None, examples=["https://bot.example.org/invitations"])
    """Where each invitation is posted, as JSON."""
