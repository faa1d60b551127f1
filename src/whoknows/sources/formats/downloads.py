"""Fetching a site's dump from the Internet Archive. A broken download resumes where it stopped."""

import os
import re
import time
from pathlib import Path

import httpx

from whoknows.errors import WhoknowsError
from whoknows.progress import notice, progress

ARCHIVE = "https://archive.org/download/stackexchange"

_ATTEMPTS = 5
_PAUSE_SECONDS = 1.0
_TIMEOUT_SECONDS = 60


def download_dump(site: str, folder: Path) -> list[Path]:
    """Download a site's archives into `folder`, from `WHOKNOWS_ARCHIVE_URL` if that is set."""
    # Stack Overflow alone has one archive for each table.
    tables = ("-Posts", "-Users", "-Votes", "-Comments") if site == "stackoverflow.com" else ("",)
    base = os.environ.get("WHOKNOWS_ARCHIVE_URL", ARCHIVE).rstrip("/")
    folder.mkdir(parents=True, exist_ok=True)
    return [download(f"{base}/{site}{table}.7z", folder / f"{site}{table}.7z") for table in tables]


def download(url: str, path: Path) -> Path:
    """Fetch `url` to `path`, by way of `path.part`. Attempts that make headway are not counted."""
    part = path.with_name(path.name + ".part")
    failures, reached = 0, _size(part)
    notice(f"Downloading {url}")
    with httpx.Client(follow_redirects=True, timeout=_TIMEOUT_SECONDS) as client:
        while True:
            try:
                _fetch_rest(client, url, part)
                return part.replace(path)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                failures = 1 if _size(part) > reached else failures + 1
                reached = max(reached, _size(part))
                if failures == _ATTEMPTS:
                    reason = str(error).partition("\n")[0].rstrip(".")
                    raise WhoknowsError(
                        f"Cannot download {url}: {reason}. Run the command again to resume."
                    ) from error
                time.sleep(_PAUSE_SECONDS * failures)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _fetch_rest(client: httpx.Client, url: str, part: Path) -> None:
    # The validator makes the server send the whole file if it has changed since the first piece.
    validator = part.with_name(part.name + ".version")
    have = _size(part) if _size(validator) else 0
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers |= {"Range": f"bytes={have}-", "If-Range": validator.read_text("latin-1")}
    with client.stream("GET", url, headers=headers) as reply:
        if reply.status_code == httpx.codes.NOT_FOUND:
            raise WhoknowsError(f"There is no dump at {url}: check the site's name.")
        resumed = re.match(rf"bytes {have}-", reply.headers.get("Content-Range", ""))
        if reply.status_code in (206, 416) and not resumed:
            validator.unlink(missing_ok=True)
            raise httpx.HTTPError("the server did not resume where it was asked to")
        reply.raise_for_status()
        with part.open("ab" if resumed else "wb") as file:
            tag = reply.headers.get("ETag", "W/")
            version = reply.headers.get("Last-Modified", "") if tag.startswith("W/") else tag
            if not resumed:
                validator.write_text(version, "latin-1")
            total = file.tell() + int(reply.headers.get("Content-Length", 0))
            with progress(f"Downloading {part.stem}", total or None) as advance:
                advance(file.tell())
                for chunk in reply.iter_bytes():
                    advance(file.write(chunk))
    validator.unlink()
