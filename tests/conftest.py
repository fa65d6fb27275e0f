import gc
import signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_wine
from sklearn.utils import check_random_state

from symbed.cli.app import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # Otherwise a fifteenth of the time goes to collecting garbage among the libraries' objects.
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    # An estimator without a random_state draws its seed from this generator.
    check_random_state(None).seed(0)


@pytest.fixture
def wine():
    return load_wine(as_frame=True).data


@pytest.fixture
def wine_csv(tmp_path):
    path = tmp_path / "wine.csv"
    load_wine(as_frame=True).frame.rename(columns={"target": "class"}).to_csv(path, index=False)
    return path


@pytest.fixture
def small():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=list("abcde"))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in a scratch folder, and returns its status, output and notes."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return (ending.value.code, *capsys.readouterr())

    return run
