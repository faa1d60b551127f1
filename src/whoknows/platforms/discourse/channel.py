"""A personal message on Discourse."""

from typing import TYPE_CHECKING

from whoknows.data.posts import PUBLIC
from whoknows.errors import WhoknowsError
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Message, Refused
from whoknows.platforms.channels.site import SiteChannel, markdown
from whoknows.platforms.settings import TOKEN_VARIABLE

if TYPE_CHECKING:
    from whoknows.platforms.discourse.reader import Forum

_TITLE_LENGTH = 200


class DiscourseChannel(SiteChannel):
    """Each person gets a message of their own, with their links to pass, snooze and opt out."""

    def __init__(self, forum: "Forum") -> None:
        self._forum = forum

    def check(self) -> None:
        """Reading may need no key, but writing does."""
        if not self._forum.client.token:
            raise WhoknowsError(f"Set {TOKEN_VARIABLE} to a Discourse API key to send messages.")

    def deliver(self, message: Message) -> None:
        """Send the message, unless an attempt that was cut off already did."""
        (person,) = message.people
        if message.repeat and self._forum.has_message(message.key):
            return
        # A username can pass to someone else, who must not learn of a restricted question.
        restricted = message.question.visibility != PUBLIC
        if restricted and self._forum.user_id(person.address) != person.id:
            raise Refused("The username now belongs to someone else.")
        title = wording.title_of(message.question)
        subject = f"Can you help? {wording.one_line(title, _TITLE_LENGTH)}"
        self._forum.send_message(message.key, person.address, subject, _text(message, title))


def _text(message: Message, title: str) -> str:
    (person,) = message.people
    url = wording.safe_url(message.question.url)
    parts = [
        markdown(wording.opening(message)),
        f"**[{markdown(title)}]({url})**" if url else f"**{markdown(title)}**",
    ]
    if reasons := wording.reasons_of(person):
        parts += ["Why you:", "\n".join(f"- {markdown(reason)}" for reason in reasons)]
    if person.links:
        choices = wording.choices(person.links).items()
        parts.append(" · ".join(f"[{label}]({wording.safe_url(to)})" for label, to in choices))
    return "\n\n".join(parts)
