"""Running the service until it is told to stop."""

import gc
import importlib
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import uvicorn

from whoknows.api.operating.service import Service
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.server.access import find_token
from whoknows.server.app import create_app
from whoknows.server.guard import SIGN_IN
from whoknows.server.protocol import BoundedProtocol, Connections, most_connections

_BACKLOG = 2048
#: The event loop accepts one connection from a socket between two routes. With only one socket,
#: a flood of new connections would wait in the kernel, where nothing can refuse them.
_ACCEPTS_AT_ONCE = 8
#: How long a background thread may keep the interpreter from a request. Python's own is 5 ms.
_SWITCH_SECONDS = 0.0005


def serve(
    workspace: Path | str = ".whoknows",
    host: str | None = None,
    port: int | None = None,
    open_browser: bool = False,
) -> None:
    """Serve a workspace until Ctrl-C or SIGTERM. The address defaults to that in its settings."""
    service = Service(workspace)
    host = host or service.settings.server.host
    port = service.settings.server.port if port is None else port
    with _bind(host, port) as listener, service.running():
        token, where = find_token(service.workspace.path)
        app = create_app(service, token)
        service.community.warm_up()
        # Dispatch imports this on first need, which would hold requests up for a quarter second.
        importlib.import_module("scipy.optimize")
        gc.freeze()
        sys.setswitchinterval(_SWITCH_SECONDS)
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            http=partial(BoundedProtocol, Connections(most_connections())),  # type: ignore[arg-type]
            lifespan="off",
            ws="none",
            backlog=_BACKLOG,
            timeout_graceful_shutdown=5,
        )
        listener.listen(_BACKLOG)
        url = _url(host, listener.getsockname()[1])
        notice(f"Listening on {url}. The token is in {where}.")
        notice(service.mode())
        if open_browser:
            entrance = f"{url}{SIGN_IN}?code={app.state.access.new_code()}"
            notice(f"This link signs you in, once: {entrance}")
            threading.Thread(target=webbrowser.open, args=(entrance,), daemon=True).start()
        _run(uvicorn.Server(config), listener)


def _run(server: uvicorn.Server, listener: socket.socket) -> None:
    sockets = [listener, *(listener.dup() for _ in range(_ACCEPTS_AT_ONCE - 1))]
    if threading.current_thread() is not threading.main_thread():
        server.run(sockets)
        return
    # Uvicorn raises the signal again once it has stopped. By default that would end the process
    # before the deliveries under way had finished and the router was saved.
    previous = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        server.run(sockets)
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _bind(host: str, port: int) -> Iterator[socket.socket]:
    """Take the port at once, so that a clash is reported before a long wait for the router."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        # Elsewhere this option would let two services share the port.
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            raise WhoknowsError(
                f"Cannot listen on {host}, port {port}: {error.strerror}."
            ) from None
        yield listener


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
