"""A personal message on Discourse."""

from collections.abc import Sequence

from whoknows.data.posts import PUBLIC, Question
from whoknows.errors import WhoknowsError
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Digest, Invitee, Message, Refused
from whoknows.platforms.channels.site import SiteChannel, as_delivery_errors, markdown
from whoknows.platforms.client import Client, SiteError
from whoknows.platforms.discourse.account import KeyAccount
from whoknows.platforms.settings import TOKEN_VARIABLE

_TITLE_LENGTH = 200


class DiscourseChannel(SiteChannel):
    """Each person gets a message of their own, with their links to pass, snooze and opt out."""

    digests = True

    def __init__(self, forum: Client, account: KeyAccount) -> None:
        self._forum, self._account = forum, account

    def check(self) -> None:
        """Reading may need no key, but writing does."""
        if not self._forum.token:
            raise WhoknowsError(f"Set {TOKEN_VARIABLE} to a Discourse API key to send messages.")

    def deliver(self, message: Message) -> None:
        (person,) = message.people
        parts = [markdown(wording.opening(message)), _heading(message.question)]
        if reasons := wording.reasons_of(person):
            parts += ["Why you:", _bullets(reasons)]
        title = wording.one_line(wording.title_of(message.question), _TITLE_LENGTH)
        text = "\n\n".join([*parts, *_choices(person, digest=False)])
        self._post(message, person, [message.question], f"Can you help? {title}", text)

    def send_digest(self, digest: Digest) -> None:
        parts = [markdown(wording.digest_opening(digest))]
        for entry in digest.entries:
            parts += [_heading(entry.question), _bullets(wording.reasons_of(entry))]
        text = "\n\n".join(filter(None, [*parts, *_choices(digest.person, digest=True)]))
        questions = [entry.question for entry in digest.entries]
        with as_delivery_errors():
            self._post(digest, digest.person, questions, "Open questions that may suit you", text)

    def _post(
        self,
        message: Message | Digest,
        to: Invitee,
        about: Sequence[Question],
        title: str,
        text: str,
    ) -> None:
        """Send a message, unless an attempt that was cut off already did."""
        if message.repeat and self._exists(message.key):
            return
        # A username can pass to someone else, who must not learn of a restricted question.
        if any(question.visibility != PUBLIC for question in about):
            profile = self._account.profile(to.address)
            if profile is None or profile.id != to.id:
                raise Refused("The username now belongs to someone else.")
        envelope = {"archetype": "private_message", "target_recipients": to.address}
        content = {"external_id": message.key, "title": title, "raw": text}
        self._forum.write("POST", "/posts.json", envelope | content)

    def _exists(self, key: str) -> bool:
        try:
            self._forum.read(f"/t/external_id/{key}.json", patient=False)
        except SiteError as error:
            if error.status != 404:
                raise
            return False
        return True


def _heading(question: Question) -> str:
    title, url = markdown(wording.title_of(question)), wording.safe_url(question.url)
    return f"**[{title}]({url})**" if url else f"**{title}**"


def _bullets(reasons: Sequence[str]) -> str:
    return "\n".join(f"- {markdown(reason)}" for reason in reasons)


def _choices(person: Invitee, *, digest: bool) -> list[str]:
    if person.links is None:
        return []
    choices = wording.choices(person.links, digest=digest).items()
    return [" · ".join(f"[{label}]({wording.safe_url(to)})" for label, to in choices)]
