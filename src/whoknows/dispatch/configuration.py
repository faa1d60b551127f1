"""Everything that follows from one reading of the settings."""

from whoknows.data.posts import Question
from whoknows.dispatch.policy.names import look_up
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.settings.schema import Policy, Settings
from whoknows.errors import WhoknowsError
from whoknows.platforms import registry
from whoknows.platforms.channels.base import Channel, Contact
from whoknows.platforms.link import SiteLink
from whoknows.store.workspace import Workspace


class Configuration:
    """The settings, with their rules and their channels in order of preference.

    Without `pin` it leaves no trace in the workspace.
    """

    def __init__(
        self, settings: Settings, link: SiteLink, workspace: Workspace, *, pin: bool = True
    ) -> None:
        self.settings, self.link, self._workspace, self._pin = settings, link, workspace, pin
        self.channels: dict[str, Channel] = {
            name: self._open(name) for name in settings.delivery.channels
        }
        self._version = workspace.version()
        self.rules = Rules(settings.policy, look_up(settings.policy, workspace, pin=pin))
        if errors := self.rules.people.errors:
            raise WhoknowsError(errors[0])
        if (responder := settings.policy.responder) != Policy().responder:
            from whoknows.responders.registry import create

            create(responder)
        if settings.delivery.send:
            for name, channel in self.channels.items():
                channel.check()
                if channel.needs_links and not (channel.group or settings.server.public_url):
                    raise WhoknowsError(
                        f"Sending by {name} needs server.public_url in the settings, "
                        "for the links with which people pass or opt out."
                    )

    @property
    def problem(self) -> str | None:
        """Why nobody may be invited until a name in the policy is put right."""
        return next(iter(self.rules.people.errors + self.rules.people.doubts), None)

    @property
    def sending(self) -> bool:
        """Whether messages may leave."""
        return self.settings.delivery.send and self.problem is None

    def refresh(self) -> None:
        """Look the policy's names up again, if the people may have changed."""
        version, policy = self._workspace.version(), self.settings.policy
        # Any other name that is known keeps its meaning.
        may_change = policy.never or self.rules.people.warnings
        if self.problem or (may_change and version != self._version):
            self._version = version
            if (people := look_up(policy, self._workspace, pin=self._pin)) != self.rules.people:
                self.rules = Rules(policy, people)

    def channel_for(self, contact: Contact, *, digest: bool = False) -> str | None:
        """The first channel that can reach a person, with a digest if that is asked for."""
        able = (item for item in self.channels.items() if item[1].digests or not digest)
        return next((name for name, channel in able if channel.address(contact)), None)

    def reaches(self, contact: Contact, *, digest: bool = False) -> bool:
        """Whether a channel can reach a person. A dry run with no channels reaches everyone."""
        return not self.channels or self.channel_for(contact, digest=digest) is not None

    def named(self, question: Question) -> dict[str, str]:
        """The people who are asked first about a question, each with the reason."""
        owners = sorted(self.link.owners(question)) if self.link.owners else ()
        return dict.fromkeys(owners, "owns files that this changes") | {
            person: f"named as an expert on {subject}"
            for person, subject in self.rules.named(question).items()
        }

    def permitted(self, question: Question) -> set[str] | None:
        """The only people who may be invited to a question, or None if anyone may."""
        allowed = self.rules.permitted(question, self.link.audience)
        assignable = self.link.assignable(question) if self.link.assignable else None
        if assignable is None:
            return allowed
        return set(assignable) if allowed is None else allowed.intersection(assignable)

    def _open(self, name: str) -> Channel:
        settings, timeout = self.settings, self.settings.delivery.timeout_seconds
        if name != "site":
            return registry.open_channel(name, getattr(settings, name, None), timeout)
        if self.link.channel is None:
            others = ", ".join(registry.channel_names())
            raise WhoknowsError(f"This site cannot carry invitations: use one of {others}.")
        return self.link.channel
