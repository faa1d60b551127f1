"""Invitations in a connected chat: a direct message each, or one mention in the thread."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from whoknows.platforms.channels.base import Contact, Digest, Message
from whoknows.platforms.channels.site import SiteChannel, as_delivery_errors
from whoknows.platforms.chat import paragraphs
from whoknows.platforms.chat.paragraphs import Paragraph
from whoknows.platforms.chat.site import ChatSite


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A message from the bot, to `person` or else in the thread of `question`."""

    key: str
    paragraphs: Sequence[Paragraph]
    person: str | None
    question: str | None  #: None for a digest, which cannot be passed on


class ChatChannel(SiteChannel):
    """People decline inside the chat, so the service needs no public address."""

    needs_links = False
    #: The pattern that the platform's own ids for people match.
    person_id: str

    def __init__(self, site: ChatSite) -> None:
        self._site = site
        self.group = site.settings.invite == "thread"
        self.digests = not self.group

    @abstractmethod
    def post(self, outgoing: Outgoing) -> None:
        """Post a message, with the ways to pass, pause and stop."""

    @abstractmethod
    def was_posted(self, outgoing: Outgoing) -> bool:
        """Whether an earlier attempt at a message arrived."""

    def address(self, contact: Contact) -> str | None:
        """A person's id is their account's, unless they came from an imported table or archive."""
        return contact.id if re.fullmatch(self.person_id, contact.id) else None

    def check(self) -> None:
        self._site.check()

    def deliver(self, message: Message) -> None:
        words = paragraphs.call_in(message) if self.group else paragraphs.invitation(message)
        person = None if self.group else message.people[0].address
        self._post_once(Outgoing(message.key, words, person, message.question.id), message.repeat)

    def send_digest(self, digest: Digest) -> None:
        outgoing = Outgoing(digest.key, paragraphs.digest_of(digest), digest.person.address, None)
        with as_delivery_errors():
            self._post_once(outgoing, digest.repeat)

    def _post_once(self, outgoing: Outgoing, repeat: bool) -> None:
        if not (repeat and self.was_posted(outgoing)):
            self.post(outgoing)
