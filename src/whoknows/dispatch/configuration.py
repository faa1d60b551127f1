"""Everything that follows from one reading of the settings."""

from functools import cached_property

from whoknows.data.posts import Question
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.settings.schema import Settings
from whoknows.errors import WhoknowsError
from whoknows.platforms import registry
from whoknows.platforms.channels.base import Channel, Contact
from whoknows.platforms.link import SiteLink
from whoknows.store.people.directory import Directory


class Configuration:
    """The settings, with their rules and their channels in order of preference."""

    def __init__(self, settings: Settings, link: SiteLink, directory: Directory) -> None:
        self.settings, self.link, self._directory = settings, link, directory
        self.sending = settings.delivery.send
        self.channels: dict[str, Channel] = {
            name: self._open(name) for name in settings.delivery.channels
        }
        if self.sending:
            for name, channel in self.channels.items():
                channel.check()
                if channel.needs_links and not (channel.group or settings.server.public_url):
                    raise WhoknowsError(
                        f"Sending by {name} needs server.public_url in the settings, "
                        "for the links with which people pass or opt out."
                    )

    @cached_property
    def rules(self) -> Rules:
        """The policy, with the handles in it looked up."""
        return Rules(self.settings.policy, self._directory.resolve)

    def reread_people(self) -> None:
        """Look the policy's handles up again when they are next needed."""
        self.__dict__.pop("rules", None)

    def channel_for(self, contact: Contact) -> str | None:
        """The first channel that can reach a person."""
        reaching = (name for name, one in self.channels.items() if one.address(contact))
        return next(reaching, None)

    def permitted(self, question: Question) -> set[str] | None:
        """The only people who may be invited to a question, or None if anyone may."""
        return self.rules.permitted(question, self.link.audience)

    def _open(self, name: str) -> Channel:
        settings, timeout = self.settings, self.settings.delivery.timeout_seconds
        if name != "site":
            return registry.open_channel(name, getattr(settings, name, None), timeout)
        if self.link.channel is None:
            raise WhoknowsError("This site cannot carry invitations: use email, slack or webhook.")
        return self.link.channel
