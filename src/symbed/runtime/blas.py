"""Keeps BLAS to one thread while any search runs, so that no result depends on its threads."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, so the last search to end is the one that lifts it.
_lock, _limit = threading.Lock(), ExitStack()
_n_searches = 0


@cache
def _libraries(user_api: str) -> Any:
    """Finding the loaded libraries is slow, so it is done once, when a kind is first needed."""
    return ThreadpoolController().select(user_api=user_api)


def one_openmp_thread() -> Any:
    """For baselines, whose trials have a thread each already. It holds for this thread only."""
    return _libraries("openmp").limit(limits=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _n_searches
    with _lock:
        if not _n_searches:
            _limit.enter_context(_libraries("blas").limit(limits=1))
        _n_searches += 1
    try:
        yield
    finally:
        with _lock:
            _n_searches -= 1
            if not _n_searches:
                _limit.close()
