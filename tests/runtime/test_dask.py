"""What symbed assumes of Dask, on a cluster inside this process."""

import errno
import time
from contextlib import closing

import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker

from symbed.runtime.cluster import Cluster


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=3, threads_per_worker=1, processes=False, **where) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def results_of(client):
    with closing(Cluster(client.scheduler.address)) as cluster:
        yield lambda *work: dict(cluster.as_completed(*work, False, lambda: False))


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "Full", "cache"), TimeoutError("Late")])
def test_a_tasks_own_error_is_raised_and_not_tried_again(results_of, error, tmp_path):
    def fail(path, _):
        with path.open("a") as file:
            file.write("tried ")
        raise error

    with pytest.raises(type(error)) as raised:
        results_of(fail, tmp_path / "tries", [0])
    assert str(raised.value) == str(error) and (tmp_path / "tries").read_text() == "tried "


def test_all_workers_work_after_the_memory_manager_drops_their_copies(client, results_of):
    def name(*_):
        time.sleep(0.1)
        return get_worker().name

    # Dask would rather wait for a worker than move so much.
    shared = np.zeros(10**7)
    for _ in range(2):
        assert len(set(results_of(name, shared, range(3)).values())) == 3
        while max(map(len, client.who_has().values())) > 1:
            client.amm.run_once()
            time.sleep(0.02)
