"""Repeated searches in forked processes. They are mostly Python, so threads would take turns.

Only the command line allows it: a fork is not safe in a program whose other threads are unknown.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from threadpoolctl import threadpool_limits

from symbed.errors import SymbedError, notes

allowed = threading.Event()
# A child inherits the work, so the table is never pickled.
_work: list[Callable[[Any], Any]] = []
# Tasks for the parent, as soon as the last of the children's work leaves a core idle.
idle_tasks: list[Callable[[], object]] = []


def are_available() -> bool:
    return allowed.is_set() and sys.platform == "linux"


def as_completed(
    work: Callable[[Any], Any], items: Sequence[Any], count: int, is_stopped: Callable[[], bool]
) -> Iterator[tuple[int, Any]]:
    """Each item's index and result, from `count` processes. If one is killed, one does the rest."""
    waiting = dict(enumerate(items))
    try:
        yield from _drain(work, waiting, count, is_stopped)
    except BrokenProcessPool:
        notes.warning("A worker was killed, perhaps for lack of memory. Going on with only one.")
        try:
            yield from _drain(work, waiting, 1, is_stopped)
        except BrokenProcessPool:
            raise SymbedError(
                "A worker was killed again, so the model was not checked. Free some memory, or "
                "pass --no-report."
            ) from None


def _drain(
    work: Callable[[Any], Any], waiting: dict[int, Any], count: int, is_stopped: Callable[[], bool]
) -> Iterator[tuple[int, Any]]:
    """Yield the results of one pool of processes. Each item leaves `waiting` once it is done."""
    _work[:] = [work]
    # A collection in a child would otherwise copy every page of the parent's objects.
    gc.freeze()
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _set_up_child) as pool:
        try:
            futures = {pool.submit(_work_on, item): index for index, item in waiting.items()}
            while futures and not is_stopped():
                if idle_tasks and len(futures) < count:
                    idle_tasks.pop()()
                for future in wait(futures, 0.1, FIRST_COMPLETED).done:
                    index, result = futures.pop(future), future.result()
                    del waiting[index]
                    yield index, result
        finally:
            for child in multiprocessing.active_children():
                child.terminate()
            _work.clear()


def _set_up_child() -> None:
    """The parent handles Ctrl-C, and no child outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # OpenMP's threads do not survive a fork.
    threadpool_limits(1)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _work_on(item: Any) -> Any:
    return _work[0](item)
