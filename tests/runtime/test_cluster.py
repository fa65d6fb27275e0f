"""A real Dask scheduler and workers, on loopback."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager

import dask.dataframe
import pandas as pd
import pytest
from distributed import Client
from programs import free_port
from quick import fitted, quick

import symbed
from symbed.model.file import encode
from symbed.runtime.cluster import Cluster


@contextmanager
def dask_process(*arguments, before=""):
    code = f"{before}\nfrom dask.__main__ import main\nmain()"
    command = [sys.executable, "-c", code, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(address, before=""):
    return dask_process("worker", address, "--nthreads", "1", "--no-nanny", before=before)


@pytest.fixture(scope="module")
def cluster():
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:
        stack.enter_context(dask_process("scheduler", "--port", str(port)))
        stack.enter_context(worker(address))
        client = stack.enter_context(Client(address, timeout=90, set_as_default=False))
        client.wait_for_workers(1, timeout=90)
        yield address, client


def test_the_results_equal_the_local_ones(cluster, wine):
    for decoder in ("trained", "solved"):
        there, here = (
            fitted("GPEAE", wine, decoder=decoder, prior_weight=0.1, scheduler=scheduler)
            for scheduler in (cluster[0], None)
        )
        assert encode(there._fitted) == encode(here._fitted)
    there, here = (
        symbed.assess(quick("FormulaEmbedding"), wine, folds=2, resamples=2, scheduler=scheduler)
        for scheduler in (cluster[0], None)
    )
    pd.testing.assert_frame_equal(there.scores, here.scores)
    pd.testing.assert_frame_equal(there.stability, here.stability)


def test_a_study_runs_there(cluster, cli):
    options = "--functions", "F1", "--columns", 9, "--methods", "pls", "--runs", 3
    study = "reproduce", "zset", *options
    there = cli(*study, "--scheduler", cluster[0], "--out", "there")
    assert there[:2] == (0, cli(*study, "--jobs", 1)[1])


def test_a_worker_killed_midway_loses_nothing(cluster, wine, monkeypatch):
    (address, client), effort = cluster, {"population_size": 30, "n_generations": 4}
    expected, as_completed = encode(fitted("GPEAE", wine, **effort)._fitted), Cluster.as_completed
    with worker(address) as doomed:
        client.wait_for_workers(2, timeout=90)

        def kill_after_a_result(*arguments, **options):
            for result in as_completed(*arguments, **options):
                doomed.kill()
                yield result

        monkeypatch.setattr(Cluster, "as_completed", kill_after_a_result)
        assert encode(fitted("GPEAE", wine, scheduler=address, **effort)._fitted) == expected
        assert doomed.poll() is not None


def test_a_worker_with_another_version_is_named(cluster, wine):
    address, client = cluster
    client.run(exec, "import symbed; symbed.__version__ += '.old'", {})
    try:
        with pytest.raises(symbed.SymbedError, match=r"worker .* has symbed .*\.old"):
            fitted("GPEAE", wine, scheduler=address)
    finally:
        client.run(exec, "import symbed; symbed.__version__ = symbed.__version__[:-4]", {})


def test_an_unreachable_scheduler(wine):
    with pytest.raises(symbed.SymbedError, match="Cannot reach a Dask scheduler"):
        fitted("GPEAE", wine, scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_a_model_applies_to_partitions(wine):
    model = fitted("FormulaEmbedding", wine).set_output(transform="pandas")
    parts = dask.dataframe.from_pandas(wine, 3).map_partitions(
        model.transform, meta=model.transform(wine[:1])
    )
    pd.testing.assert_frame_equal(parts.compute(scheduler="threads"), model.transform(wine))
