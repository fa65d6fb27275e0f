from functools import partial

import pytest
import runners
from runners import EXACT, FINITE_ONLY


@pytest.fixture(scope="module")
def postgres():
    with runners.postgres_server() as connection:
        yield connection


@pytest.fixture(scope="module")
def mysql():
    with runners.mariadb_server() as connection:
        yield connection


@pytest.fixture(params=EXACT + FINITE_ONLY)
def run(request):
    if request.param in ("postgres", "mysql"):
        return partial(runners.in_database, request.getfixturevalue(request.param), request.param)
    return getattr(runners, f"in_{request.param}")
