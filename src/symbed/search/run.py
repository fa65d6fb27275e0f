"""Where evaluations run, and what ends them early: the time limit or Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

import numpy as np
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

T = TypeVar("T")
R = TypeVar("R")


class Run:
    """The threads, clock and progress bar of one search. Use it in a `with` block.

    Stopping is cooperative: searches poll `stopped`, and long kernel calls poll `stop`.
    """

    def __init__(self, n_threads: int = 1, seconds: float | None = None, verbose: bool = False):
        self.stop = np.zeros(1, np.uint8)
        self.interrupted = False
        self._n_threads, self._seconds, self._verbose = n_threads, seconds, verbose
        self._bar: Progress | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._pool = self._cleanup.enter_context(ThreadPoolExecutor(self._n_threads))
        if self._seconds is not None:
            timer = threading.Timer(min(self._seconds, threading.TIMEOUT_MAX), self.stop.fill, [1])
            timer.start()
            self._cleanup.callback(timer.cancel)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)
            self._cleanup.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            self.stop.fill(1)
        self._cleanup.close()

    def _interrupt(self, *_: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        self.stop.fill(1)

    @property
    def stopped(self) -> bool:
        return bool(self.stop[0])

    def show(self, done: int, total: int, status: str) -> None:
        if not self._verbose:
            return
        # Started late, so that a mistake in the input is the only thing printed.
        if self._bar is None:
            columns = (*Progress.get_default_columns(), TimeElapsedColumn())
            bar = Progress(*columns, console=Console(stderr=True), refresh_per_second=2)
            self._task = bar.add_task(status, total=total)
            self._bar = self._cleanup.enter_context(bar)
        self._bar.update(self._task, completed=done, total=total, description=status)

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`function` of each item, in order. The main thread only waits, so it sees Ctrl-C."""
        results: list[Any] = [None] * len(items)
        # One shared iterator costs far less per item than a future each.
        pending = iter(range(len(items)))

        def work() -> None:
            for index in pending:
                results[index] = function(items[index])

        workers = [self._pool.submit(work) for _ in range(min(self._n_threads, len(items)))]
        while wait(workers, timeout=0.1).not_done:
            pass
        for worker in workers:
            worker.result()
        return results
