"""Who wrote each e-mail. A person's id is a hash, and their address is kept only as a contact."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from whoknows.data.posts import Person
from whoknows.platforms.mail.bodies import ADDRESS, without_addresses
from whoknows.platforms.mail.emails import Mail, Mailbox, opaque

# To pass DMARC, a list sends "Ada via Users <users@example.org>" in place of Ada's own address.
_VIA = re.compile(r"(.*\S) via \S.*")
# Pipermail's "ada at example.org", and Mailman's "ada---" for someone who gave no name.
_DISGUISED_ADDRESS = re.compile(r"@|\S at \S+\.\w|---$")
_PROGRAM = re.compile(r"(mailer-daemon|postmaster|(do-?not|no)[-_.]?reply)\b")


class Senders:
    """The people who wrote some mails, given the names of those who are already stored."""

    def __init__(self, mails: Sequence[Mail], stored: Iterable[tuple[str, str]]) -> None:
        #: The addresses of the lists themselves.
        self.lists = {mail.list_address for mail in mails if mail.list_address}
        self.lists |= {one.sender.address for one in mails if _VIA.fullmatch(one.sender.name)}
        writers = [self._writer(mail) for mail in mails]
        self._here = _by_name((_id_of(one), one.name) for one in writers if one.address)
        self._stored = _by_name(stored)
        #: Each mail's writer, by the mail's id. It is None where `From` says nothing.
        self.author: dict[str, str | None] = {}
        self.addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._human: set[str] = set()
        for mail, writer in zip(mails, writers, strict=True):
            self._meet(mail, writer)
        for recipient in (one for mail in mails for one in mail.recipients):
            if name := _name(recipient.name):
                self._names.setdefault(_id_of(recipient), name)

    def people(self) -> list[Person]:
        """Everyone who wrote, under the last name that they gave, or that others gave them."""
        ids = filter(None, dict.fromkeys(self.author.values()))
        return [
            Person(id=key, name=self._names.get(key), bot=key not in self._human) for key in ids
        ]

    def contacts(self) -> dict[str, dict[str, str]]:
        """Where each person can be reached."""
        return {key: {"email": to} for key, to in self.addresses.items() if key in self._human}

    def copied(self, mail: Mail) -> list[str]:
        """The ids of the people in a mail's `To` and `Cc`."""
        return [_id_of(one) for one in mail.recipients if one.address not in self.lists]

    def _meet(self, mail: Mail, writer: Mailbox) -> None:
        person = self.author[mail.id] = self._identify(writer)
        if person is None:
            return
        if writer.name:
            self._names[person] = writer.name
        if ADDRESS.fullmatch(writer.address):
            self.addresses[person] = writer.address
        if not (mail.automatic or _PROGRAM.match(writer.address)):
            self._human.add(person)

    def _writer(self, mail: Mail) -> Mailbox:
        written, address = mail.sender
        if address not in self.lists:
            return Mailbox(_name(written), address)
        name = _name(via[1] if (via := _VIA.fullmatch(written)) else written)
        namesakes = [one for one in mail.recipients if name and _name(one.name) == name]
        # A `Reply-To` that the mail was also sent to is the list's, and must never be invited.
        sent_to = {one.address for one in mail.recipients}
        originals = [one for one in mail.originals if one.address not in sent_to]
        others = (one.address for one in (*originals, *namesakes))
        if real := next((other for other in others if other not in self.lists), ""):
            return Mailbox(name, real)
        # With no name either, what stood before "via" still tells this writer from others.
        return Mailbox(name, "" if name else written.lower())

    def _identify(self, writer: Mailbox) -> str | None:
        """Someone whose address the list hid is the only other person with that full name."""
        if not any(writer):
            return None
        own = _id_of(writer)
        if not writer.address and " " in writer.name:
            key = writer.name.casefold()
            namesakes = (self._here[key] | self._stored[key]) - {own}
            if len(namesakes) == 1:
                return namesakes.pop()
        return own


def _id_of(mailbox: Mailbox) -> str:
    return "m" + opaque(mailbox.address or f"name:{mailbox.name.casefold()}")


def _name(written: str) -> str:
    """A display name, or nothing if it is an address."""
    name = re.sub(r"\(\s*\)", "", without_addresses(written)).strip("'\" ,")
    return "" if _DISGUISED_ADDRESS.search(name) else name


def _by_name(people: Iterable[tuple[str, str]]) -> defaultdict[str, set[str]]:
    ids = defaultdict(set)
    for key, name in people:
        ids[name.casefold()].add(key)
    return ids
