"""What every delivery channel does, and the message that it is handed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from whoknows.data.posts import Question


@dataclass(frozen=True, slots=True, kw_only=True)
class Contact:
    """All the ways to address one person: from the site, and from the contacts table."""

    id: str
    handle: str | None = None
    name: str | None = None
    email: str | None = None
    slack: str | None = None


@dataclass(frozen=True, slots=True)
class Links:
    """One person's signed links for one message. Whoever holds them acts as that person."""

    decline: str
    snooze: str
    opt_out: str
    settings: str | None = None  #: where they choose digest or direct, and their hours


@dataclass(frozen=True, slots=True, kw_only=True)
class Invitee:
    """One invited person. `address` is what the channel's own `address` returned."""

    id: str
    address: str
    name: str | None = None
    reasons: tuple[str, ...] = ()
    links: Links | None = None  #: None on a group channel, where others read the message


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """One invitation to one person, or on a group channel to several."""

    key: str  #: 32 hexadecimal digits, the same on every attempt at this message
    question: Question
    people: tuple[Invitee, ...]
    site: str | None = None
    repeat: bool = False  #: an earlier attempt was cut off, and may have arrived


@dataclass(frozen=True, slots=True)
class DigestEntry:
    """One open question in a digest, and why it suits the reader."""

    question: Question
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Digest:
    """One private message with the open questions that suit a person, the best first."""

    key: str  #: as a `Message`'s
    person: Invitee
    entries: tuple[DigestEntry, ...]
    site: str | None = None
    repeat: bool = False


class NotDelivered(Exception):
    """The message surely did not arrive. It is tried again later, and not before `retry_after`."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Misconfigured(NotDelivered):
    """A fault in the set-up, such as a wrong password, that would stop anyone's message.

    The channel pauses and shows the reason, so that it does not use up one person after another.
    """


class Refused(Exception):
    """The receiver will never take this message, so somebody else is invited."""


class Channel(ABC):
    """Carries invitations. `send` is called from worker threads."""

    #: One message, which others can read, goes to everyone invited to a question together.
    #: Otherwise each person gets a private message with their own links.
    group: bool = False
    #: How many messages may be on their way at once.
    parallel: int = 1
    #: Whether it has `send_digest`, which needs private messages.
    digests: bool = False
    #: Whether people need signed links to pass and stop. Some platforms have buttons instead.
    needs_links: bool = True

    @abstractmethod
    def address(self, contact: Contact) -> str | None:
        """Where this channel finds the person, or None if it cannot. It must not do I/O."""

    def check(self) -> None:  # noqa: B027
        """Raise `WhoknowsError` if something that sending needs, such as a secret, is missing."""

    @abstractmethod
    def send(self, message: Message) -> None:
        """Deliver a message, or raise `NotDelivered`, `Misconfigured` or `Refused`.

        Any other exception means that the message may have arrived, and it is repeated once.
        The text of these exceptions is stored and shown, so it must hold no secret.
        """

    def send_digest(self, digest: Digest) -> None:
        """Deliver a digest, on the same terms as `send`."""
        raise Refused("This channel cannot carry a digest.")
