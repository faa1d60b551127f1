"""What a person can write to the bot: a command, or words to find people for."""

import re

from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Host
from whoknows.platforms.channels.wording import SNOOZE_DAYS
from whoknows.platforms.chat.paragraphs import Paragraph, suggestions
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.threads import Action
from whoknows.progress import log

#: Each command by the word that people see.
COMMANDS: dict[str, Action] = {
    "pass": "pass",
    "pause": "snooze",
    "stop": "stop",
    "resume": "resume",
}
_COMMAND = re.compile(rf"/?({'|'.join(COMMANDS)})(?: (\d+))?[.!]*", re.IGNORECASE)
_LONGEST_WORDS = 2_000
_HELP = (
    "Give me a few words about your problem, and I will say who may know. Or say pause "
    f"({SNOOZE_DAYS} days without invitations), stop, or resume."
)


def answer(site: ChatSite, host: Host, person: str, text: str) -> list[Paragraph]:
    """Do what a person's message asks, and return the private reply."""
    words = " ".join(text[:_LONGEST_WORDS].split())
    if command := _COMMAND.fullmatch(words):
        action, question = COMMANDS[command[1].lower()], command[2]
        if action == "pass" and not (question := question or site.last_invitation(person)):
            return [Paragraph("I cannot tell which question you mean: see the invitation.")]
        return [Paragraph(host.obey(person, action, question))]
    if words.lower() in ("", "help", "?"):
        return [Paragraph(_HELP)]
    if site.member(person).guest:
        return [Paragraph("Guests cannot search, since the answer quotes from every channel.")]
    try:
        return suggestions(host.who_knows(words, person))
    except WhoknowsError as error:
        # Raising would leave the message to be tried again, ahead of other people's commands.
        log.warning("A search from the chat failed: %s", error)
        return [Paragraph("I cannot search just now. Please try again later.")]
