"""Signed links, with which an invited person can pass, snooze or opt out without an account."""

import hashlib
import secrets

from itsdangerous import BadData, URLSafeSerializer

from whoknows.platforms.channels.base import Links
from whoknows.store.database import Database

PREFIX = "/links/"
_KEY = "dispatch.link_key"


class LinkSigner:
    """Makes and reads the tokens in links. They never expire, since an opt-out must always work."""

    def __init__(self, database: Database) -> None:
        if database.get(_KEY) is None:
            with database.transaction():
                database.set(_KEY, database.get(_KEY) or secrets.token_hex(32))
        self._serializer = URLSafeSerializer(
            database.get(_KEY), salt="invitation", signer_kwargs={"digest_method": hashlib.sha256}
        )

    def links(self, public_url: str, question: str, person: str) -> Links:
        """One person's links for one question."""
        pages = ("pass", "snooze", "stop", "settings")
        return Links(*(self.link(public_url, question, person, page) for page in pages))

    def link(self, public_url: str, question: str, person: str, page: str) -> str:
        """One of those links."""
        token = self._serializer.dumps([question, person])
        return f"{public_url.rstrip('/')}{PREFIX}{token}/{page}"

    def read(self, token: str) -> tuple[str, str] | None:
        """The question and the person of a token, or None if this workspace did not sign it."""
        try:
            question, person = self._serializer.loads(token)
        except BadData:
            return None
        return question, person
