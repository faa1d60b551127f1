import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import py7zr
import pytest

from tests.sources.dump_files import POSTS, xml
from whoknows.api.operating.importing import import_posts
from whoknows.errors import WhoknowsError
from whoknows.sources.formats import downloads
from whoknows.store.workspace import Workspace

SITE = "tea.stackexchange.com"


class Archive(BaseHTTPRequestHandler):
    """Drops each connection after 200 bytes."""

    def do_GET(self):
        if self.path != f"/{SITE}.7z":
            return self.send_error(404)
        content, start = self.server.content, 0
        if self.headers["If-Range"] == '"new"':
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", '"new"')
        self.end_headers()
        return self.wfile.write(content[start : start + 200])


@pytest.fixture
def server(tmp_path, monkeypatch):
    with py7zr.SevenZipFile(tmp_path / "d.7z", "w") as archive:
        archive.writestr(xml(POSTS), "Posts.xml")
    with HTTPServer(("127.0.0.1", 0), Archive) as server:
        server.content, server.starts = (tmp_path / "d.7z").read_bytes(), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("WHOKNOWS_ARCHIVE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "_PAUSE_SECONDS", 0)
        yield server
        server.shutdown()


def test_a_download_resumes_and_is_imported(server, tmp_path):
    assert import_posts(SITE, workspace=tmp_path / "w").answers == 2
    assert server.starts == list(range(0, len(server.content), 200))
    assert Workspace(tmp_path / "w").site == SITE
    assert not list((tmp_path / "w" / "downloads").iterdir())


@pytest.mark.parametrize(("version", "start"), [('"new"', 50), ('"old"', 0)])
def test_an_earlier_run_is_resumed_unless_the_file_changed(server, tmp_path, version, start):
    (tmp_path / f"{SITE}.7z.part").write_bytes(server.content[:50] if start else bytes(50))
    (tmp_path / f"{SITE}.7z.part.version").write_text(version)
    [path] = downloads.download_dump(SITE, tmp_path)
    assert (server.starts[0], path.read_bytes()) == (start, server.content)


def test_an_unknown_site(server, tmp_path):
    with pytest.raises(WhoknowsError, match="check the site's name"):
        import_posts("coffee.stackexchange.com", workspace=tmp_path / "w")
    assert not (tmp_path / "w").exists()


def test_a_failed_first_import_keeps_its_download_but_no_workspace(server, tmp_path):
    server.content = server.content[:-9]
    with pytest.raises(WhoknowsError, match="corrupt"):
        import_posts(SITE, workspace=tmp_path / "w")
    assert (tmp_path / "w" / "downloads" / f"{SITE}.7z").exists()
    with pytest.raises(WhoknowsError, match="no workspace"):
        Workspace(tmp_path / "w")
