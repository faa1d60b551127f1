"""The service on this machine's loopback: as a process of its own, or on a thread."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from tests.receivers import eventually, free_port

TOKEN = "a-token-for-tests"


class Served:
    def __init__(self, folder, token=TOKEN, most_files=None):
        self.folder, self.port, self.most_files = folder, free_port(), most_files
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder.parent / "serve.log"
        self.environment = os.environ | {"WHOKNOWS_TOKEN": token, "WHOKNOWS_WEBHOOK_SECRET": "s"}
        self.client = httpx.Client(
            base_url=self.url, headers={"authorization": f"Bearer {TOKEN}"}, timeout=60
        )

    def start(self):
        command = [sys.executable, "-m", "whoknows", "serve"]
        command += ["-w", str(self.folder), "--port", str(self.port)]
        if self.most_files:
            command = ["sh", "-c", f'ulimit -n {self.most_files}; exec "$@"', "sh", *command]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, env=self.environment, stderr=log)
        eventually(self._is_up, 120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/healthz").is_success
        except httpx.TransportError:
            return False


@contextmanager
def serving(folder, token=TOKEN, most_files=None):
    served = Served(folder, token, most_files)
    try:
        served.start()
        yield served
    finally:
        served.kill()
        served.client.close()
    assert "Traceback" not in served.log.read_text(), served.log.read_text()


@contextmanager
def on_a_thread(app, **options):
    """Serves an ASGI application, and yields its port."""
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, **options)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread, port = (
            threading.Thread(target=server.run, args=([listener],)),
            listener.getsockname()[1],
        )
        thread.start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()
