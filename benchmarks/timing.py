"""Timing a call, a command and a running service."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

TOKEN = "a-token-for-benchmarks"


def each_ms(call: Callable, items: Iterable) -> list[float]:
    """The milliseconds that `call` takes for each item, sorted."""
    times = []
    for item in items:
        began = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - began))
    return sorted(times)


def quantile(times: list[float], share: float = 0.5) -> float:
    return times[int(share * len(times))]


def peak_gb(process: subprocess.Popen) -> float:
    """Wait for a process, and return the most memory that it held."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    return usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def start(*arguments: object, **options) -> subprocess.Popen:
    line = [sys.executable, "-m", "whoknows", *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, **options)


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak GB of one `whoknows` command, from a cold start."""
    began = time.perf_counter()
    process = start(*arguments)
    peak = peak_gb(process)
    if process.returncode:
        sys.exit(f"whoknows {arguments[0]} failed.")
    return time.perf_counter() - began, peak


@contextmanager
def service(workspace: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """`whoknows serve` on this machine's loopback, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = start(
        "serve", "-w", workspace, "--port", port, env=os.environ | {"WHOKNOWS_TOKEN": TOKEN}
    )
    headers = {"authorization": f"Bearer {TOKEN}"}
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=600
        ) as client:
            for _ in range(12_000):
                with suppress(httpx.TransportError):
                    if process.poll() is not None or client.get("/healthz").is_success:
                        break
                time.sleep(0.05)
            yield client, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()
