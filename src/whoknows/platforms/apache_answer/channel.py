"""Apache Answer's own "invite to answer"."""

from typing import TYPE_CHECKING

from whoknows.errors import WhoknowsError
from whoknows.platforms.channels.base import Message, Refused
from whoknows.platforms.channels.site import SiteChannel
from whoknows.platforms.settings import PASSWORD_VARIABLE, TOKEN_VARIABLE

if TYPE_CHECKING:
    from whoknows.platforms.apache_answer.reader import ApacheAnswer


class ApacheAnswerChannel(SiteChannel):
    """Adds a person to a question's invited list. The site words the notification itself."""

    needs_links = False

    def __init__(self, site: "ApacheAnswer") -> None:
        self._site = site

    def check(self) -> None:
        """Inviting needs an account."""
        if not self._site.has_account:
            raise WhoknowsError(
                f"To invite people, set {PASSWORD_VARIABLE} and site.username, or {TOKEN_VARIABLE}."
            )

    def deliver(self, message: Message) -> None:
        """The site's call replaces the list, so those already on it are sent again."""
        question, username = str(message.question.id), message.people[0].address
        if username in (invited := self._site.invited(question)):
            return
        self._site.set_invited(question, [*invited, username])
        # The site drops a name that it does not know, and still answers 200.
        if username not in self._site.invited(question):
            raise Refused("The site knows nobody by that username.")
