"""Apache Answer's own "invite to answer"."""

from typing import TYPE_CHECKING

from whoknows.errors import WhoknowsError
from whoknows.platforms.channels.base import Message
from whoknows.platforms.channels.site import SiteChannel
from whoknows.platforms.settings import PASSWORD_VARIABLE, TOKEN_VARIABLE

if TYPE_CHECKING:
    from whoknows.platforms.apache_answer.reader import ApacheAnswer


class ApacheAnswerChannel(SiteChannel):
    """Adds people to a question's invited list. The site words the notification itself."""

    group = True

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
        question = str(message.question.id)
        invited = self._site.invited(question)
        if new := [person.address for person in message.people if person.address not in invited]:
            self._site.set_invited(question, invited + new)
