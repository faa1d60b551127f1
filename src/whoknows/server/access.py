"""The token, and the browser sessions that stand in for it."""

import hashlib
import hmac
import os
import secrets
import time
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.store import layout
from whoknows.store.database import Database

TOKEN_VARIABLE = "WHOKNOWS_TOKEN"
SESSION_SECONDS = 7 * 24 * 3600
_CODE_SECONDS = 600
_COOKIE_KEY = "server.cookie_key"


def find_token(workspace: Path) -> tuple[str, str]:
    """The token, and where it is: in the environment, or in a file made on the first start."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not token.isprintable():
            raise WhoknowsError(f"{TOKEN_VARIABLE} holds a line break or a control character.")
        return token, TOKEN_VARIABLE
    path = workspace / layout.TOKEN
    path.touch(mode=0o600)
    if not (token := path.read_text(encoding="utf-8").strip()):
        path.write_text((token := secrets.token_urlsafe(32)) + "\n", encoding="utf-8")
    return token, str(path)


class Access:
    """Checks the token, and keeps the sessions.

    A session is stored as a hash keyed with the token. So a copy of the database signs nobody in,
    and a new token ends every session.
    """

    def __init__(self, token: str, database: Database) -> None:
        self._token, self._database = token.encode(), database
        self._codes: dict[str, float] = {}
        database.define(
            "CREATE TABLE IF NOT EXISTS sessions (hash TEXT PRIMARY KEY, expires_at REAL NOT NULL)"
        )
        with database.transaction():
            if (key := database.get(_COOKIE_KEY)) is None:
                database.set(_COOKIE_KEY, key := secrets.token_hex(16))
        #: Browsers share cookies between a host's ports, so each workspace has a name of its own.
        self.cookie = "whoknows_session_" + self._hash(f"{key} {database.path}")[:8]

    def is_token(self, offered: bytes) -> bool:
        """Compare in constant time."""
        return hmac.compare_digest(offered.strip(), self._token)

    def new_session(self) -> str:
        """Start a session, and return its cookie's value."""
        session, now = secrets.token_urlsafe(32), time.time()
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM sessions WHERE expires_at <= ?", (now,))
            row = (self._hash(session), now + SESSION_SECONDS)
            connection.execute("INSERT INTO sessions VALUES (?, ?)", row)
        return session

    def is_session(self, session: str) -> bool:
        """Whether a session was started here, and has neither expired nor been ended."""
        query = "SELECT 1 FROM sessions WHERE hash = ? AND expires_at > ?"
        return bool(self._database.execute(query, (self._hash(session), time.time())).fetchone())

    def end_session(self, session: str) -> None:
        """Make a cookie worthless, and any copy of it."""
        self._database.execute("DELETE FROM sessions WHERE hash = ?", (self._hash(session),))

    def new_code(self) -> str:
        """A code for one sign-in, which keeps the token out of the browser's history."""
        code = secrets.token_urlsafe(24)
        self._codes[code] = time.monotonic() + _CODE_SECONDS
        return code

    def spend_code(self, code: str) -> bool:
        """Whether a code is good. It is so only once."""
        return self._codes.pop(code, -1) > time.monotonic()

    def _hash(self, text: str) -> str:
        return hmac.new(self._token, text.encode(errors="replace"), hashlib.sha256).hexdigest()
