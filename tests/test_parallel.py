import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from whoknows.api.research.evaluating import evaluate
from whoknows.errors import WhoknowsError
from whoknows.parallel import cluster, parallel_map


def test_order_is_kept_and_a_nested_map_stays_on_its_thread():
    def outer(number):
        return (
            number,
            set(parallel_map(lambda _: threading.get_ident(), range(4))),
            threading.get_ident(),
        )

    for place, (number, inner, own) in enumerate(parallel_map(outer, range(6))):
        assert (number, inner) == (place, {own})


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("WHOKNOWS_THREADS", "many")
    with pytest.raises(WhoknowsError, match="WHOKNOWS_THREADS"):
        parallel_map(str, [1])


@pytest.fixture
def scheduler():
    """A real scheduler with two worker processes, which nothing restarts."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command + options, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_results_also_when_a_worker_is_killed(scheduler, workspace):
    address, workers = scheduler
    asked = {"models": "indegree,t-bger", "start": "2024-07-01", "workspace": workspace.path}
    local = evaluate(**asked)
    assert evaluate(**asked, cluster=address).equals(local)
    doomed = workers[0].pid

    def square(number):
        time.sleep(0.05)
        if os.getpid() == doomed:
            os.kill(doomed, signal.SIGKILL)
        return number * number

    with cluster(address):
        assert parallel_map(square, range(20)) == [number * number for number in range(20)]
    assert workers[0].wait(10) == -signal.SIGKILL
    assert evaluate(**asked, cluster=address).equals(local)
