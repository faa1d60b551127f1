"""The API key's account: when reading needs it, and what it sees that members do not."""

from functools import partial
from urllib.parse import quote

from whoknows.platforms.client import Client, SiteError
from whoknows.platforms.discourse.topics import TagGroups
from whoknows.platforms.expiring import Expiring
from whoknows.platforms.payloads import Payload, field_at, parse
from whoknows.platforms.settings import TOKEN_VARIABLE, SiteSettings, secret
from whoknows.progress import notice

_FRESH_SECONDS = 300


class ForumClient(Client):
    """Requests with the key, unless they are anonymous."""

    # All of a forum's admin keys share 60 requests a minute, and the others need their half.
    reads_per_minute = 30
    # An account that has used up the day's personal messages is told to wait for hours.
    writes_have_own_limits = True

    def __init__(self, settings: SiteSettings) -> None:
        token = secret(TOKEN_VARIABLE)
        headers = {"Api-Key": token, "Api-Username": settings.username} if token else {}
        super().__init__(settings.api_url or settings.url, headers, token=token)


class ForumUser(Payload):
    id: str
    admin: bool = False
    moderator: bool = False
    suspended_till: str | None = None
    active: bool = True


class KeyAccount:
    """What is known of the key's view of the forum. Each fact is soon asked again."""

    def __init__(self, forum: Client, username: str) -> None:
        self._forum, self._username = forum, username
        self._public_list: Expiring[object] = Expiring(_FRESH_SECONDS)
        self._hidden_tags: Expiring[set[str] | None] = Expiring(_FRESH_SECONDS)
        self._told_of_tags = False

    def members_only(self, *, patient: bool = True) -> bool:
        """Whether the forum turns away those who are not signed in."""
        first = {"page": 0, "per_page": 1}
        ask = partial(self._forum.find, "/latest.json", first, patient=patient, anonymous=True)
        return bool(self._forum.token) and self._public_list.get("", ask) is None

    def shows(self, tag: str) -> bool:
        """Whether every member sees a tag that was read with the key."""
        hidden = self._hidden_tags.get("", self._ask_hidden_tags)
        return hidden is not None and tag.lower() not in hidden

    def profile(self, username: str, *, patient: bool = False) -> ForumUser | None:
        """Whoever has this username now. Members cannot see deactivated accounts."""
        try:
            reply = self._forum.read(f"/u/{quote(username, safe='')}.json", patient=patient)
        except SiteError as error:
            if error.status != 404:
                raise
            return None
        return parse(ForumUser, field_at(reply, "user"), "a profile")

    def _ask_hidden_tags(self) -> set[str] | None:
        """The tags that only some groups see, or None if any tag may be one."""
        if (reply := self._forum.find("/tag_groups.json")) is not None:
            return parse(TagGroups, reply, "the forum's tag groups").hidden()
        # Only staff may list the groups, and only staff are shown the staff's tags.
        if not self._may_be_staff():
            return set()
        if not self._told_of_tags:
            self._told_of_tags = True
            notice(
                "Tags are left out, since the key cannot list tag groups to tell the staff's own."
            )
        return None

    def _may_be_staff(self) -> bool:
        try:
            own = self.profile(self._username, patient=True)
        except SiteError as error:
            if error.status != 403:
                raise
            return True
        return own is not None and (own.admin or own.moderator)
