"""A real Gitea server on the loopback address, and an admin's way to fill it."""

import base64
import os
import subprocess
from contextlib import contextmanager

import httpx

from tests.receivers import eventually, free_port

PASSWORD = "a-password-of-the-tests"
REPOSITORY = "/repos/acme/engine"
_SETTINGS = """
WORK_PATH = {folder}
; Builds in containers often run as root.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[api]
MAX_RESPONSE_ITEMS = 4
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


class RealGitea:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1", auth=("admin1", PASSWORD), timeout=120, trust_env=False
        )
        self._branches = 0

    def call(self, method, path, by="admin1", **body):
        reply = self.http.request(method, path, json=body or None, headers={"Sudo": by})
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def add_user(self, login):
        account = {"email": f"{login}@example.org", "password": PASSWORD}
        made = self.call(
            "POST", "/admin/users", username=login, must_change_password=False, **account
        )
        return str(made["id"])

    def token(self, login, *scopes):
        made = {"name": "whoknows", "scopes": scopes}
        return self.http.post(f"/users/{login}/tokens", json=made, auth=(login, PASSWORD)).json()[
            "sha1"
        ]

    def commit(self, by, path, text, **branch):
        content = base64.b64encode(text.encode()).decode()
        self.call("POST", f"{REPOSITORY}/contents/{path}", by, content=content, **branch)

    def open_pull(self, by, title, folder, **details):
        self._branches += 1
        branch = f"change-{self._branches}"
        self.commit(by, f"{folder}/{branch}.c", title, new_branch=branch)
        made = {"head": branch, "base": "main", "title": title, **details}
        return self.call("POST", f"{REPOSITORY}/pulls", by, **made)["number"]

    def requests(self, number):
        """The logins in every review request that a pull request has had."""
        pages = (
            self.call("GET", f"{REPOSITORY}/issues/{number}/timeline?page={n}") for n in (1, 2)
        )
        steps = [step for page in pages for step in page or ()]
        return [step["assignee"]["login"] for step in steps if step["type"] == "review_request"]

    def is_up(self):
        try:
            return self.http.get("/version").is_success
        except httpx.TransportError:
            return False


@contextmanager
def real_gitea(folder):
    folder.mkdir()
    port = free_port()
    (folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
    gitea, server = ["gitea", "--config", str(folder / "app.ini")], RealGitea(port)
    admin = ["--admin", "--username", "admin1", "--password", PASSWORD, "--email", "a@example.org"]
    with (folder / "gitea.log").open("w") as log:
        how = {"env": os.environ | {"HOME": str(folder)}, "stdout": log, "stderr": log}
        subprocess.run([*gitea, "migrate"], check=True, **how)
        subprocess.run([*gitea, "admin", "user", "create", *admin], check=True, **how)
        process = subprocess.Popen([*gitea, "web"], **how)
    try:
        eventually(server.is_up, 120)
        yield server
    finally:
        process.kill()
        process.wait()
        server.http.close()
