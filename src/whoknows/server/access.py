"""The token, and the browser sessions that stand in for it."""

import hashlib
import hmac
import os
import secrets
import time
from pathlib import Path

from itsdangerous import BadData, TimestampSigner

from whoknows.errors import WhoknowsError

TOKEN_VARIABLE = "WHOKNOWS_TOKEN"
COOKIE = "whoknows_session"
SESSION_SECONDS = 7 * 24 * 3600
_CODE_SECONDS = 600


def token_path(workspace: Path) -> Path:
    """Where a generated token is kept."""
    return workspace / "token"


def find_token(workspace: Path) -> tuple[str, str]:
    """The token, and where it is: in the environment, or in a file made on the first start."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not token.isprintable():
            raise WhoknowsError(f"{TOKEN_VARIABLE} holds a line break or a control character.")
        return token, TOKEN_VARIABLE
    path = token_path(workspace)
    path.touch(mode=0o600)
    if not (token := path.read_text(encoding="utf-8").strip()):
        path.write_text((token := secrets.token_urlsafe(32)) + "\n", encoding="utf-8")
    return token, str(path)


class Access:
    """Checks the token. A session is signed with it, so that a new token ends every session."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._sessions = TimestampSigner(token, salt="session", digest_method=hashlib.sha256)
        self._codes: dict[str, float] = {}

    def is_token(self, offered: bytes) -> bool:
        """Compare in constant time."""
        return hmac.compare_digest(offered.strip(), self._token)

    def new_session(self) -> str:
        """The value of a session cookie."""
        return self._sessions.sign(secrets.token_hex(8)).decode()

    def is_session(self, cookie: str) -> bool:
        """Whether a cookie came from `new_session`, and not too long ago."""
        try:
            self._sessions.unsign(cookie, max_age=SESSION_SECONDS)
        except BadData:
            return False
        return True

    def new_code(self) -> str:
        """A code for one sign-in, which keeps the token out of the browser's history."""
        code = secrets.token_urlsafe(24)
        self._codes[code] = time.monotonic() + _CODE_SECONDS
        return code

    def spend_code(self, code: str) -> bool:
        """Whether a code is good. It is so only once."""
        return self._codes.pop(code, -1) > time.monotonic()
