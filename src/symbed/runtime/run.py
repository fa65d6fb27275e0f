"""Where evaluations run, and what ends them early: the time limit or Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from symbed.runtime import forks
from symbed.runtime.blas import one_blas_thread
from symbed.runtime.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S")
# The run that a worker thread belongs to, so that a search inside it stops with it.
_thread = threading.local()


class Run:
    """The threads, time limit and progress bar of one search. Use it in a `with` block.

    Stopping is cooperative: searches poll `stopped`, and long kernel calls poll `stop`.
    """

    def __init__(
        self,
        n_threads: int = 1,
        seconds: float | None = None,
        verbose: bool = False,
        scheduler: str | None = None,
    ) -> None:
        self.stop = np.zeros(1, np.uint8)
        self.interrupted = self._raises_at_once = False
        self.n_threads, self.seconds, self._verbose = n_threads, seconds, verbose
        self.scheduler = scheduler
        self._cluster: Cluster | None = None
        self._bar: Progress | None = None
        self._children: list[Run] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self.scheduler:
            self._cluster = Cluster(self.scheduler)
            self._cleanup.callback(self._cluster.close)
        if parent := getattr(_thread, "run", None):
            parent._children.append(self)
            self._cleanup.callback(parent._children.remove, self)
            self.stop[:] = parent.stop
        self._cleanup.enter_context(one_blas_thread())
        self._pool = self._cleanup.enter_context(ThreadPoolExecutor(self.n_threads))
        if self.seconds is not None:
            timer = threading.Timer(min(self.seconds, threading.TIMEOUT_MAX), self.stop.fill, [1])
            timer.start()
            self._cleanup.callback(timer.cancel)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)
            self._cleanup.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            self._halt()
        self._cleanup.close()

    def _interrupt(self, *_: object) -> None:
        """The first Ctrl-C stops the search with its best so far. The second aborts it."""
        if self.interrupted or self._raises_at_once:
            raise KeyboardInterrupt
        self.interrupted = True
        self._halt()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Ctrl-C leaves this block at once. It is for work that does not poll `stopped`."""
        self._raises_at_once = True
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            self._raises_at_once = False

    @property
    def cluster_threads(self) -> int:
        return self._cluster.count_threads() if self._cluster else 0

    def _halt(self) -> None:
        self.stop.fill(1)
        for child in list(self._children):
            child._halt()

    @property
    def stopped(self) -> bool:
        return bool(self.stop[0])

    def show(self, done: int, total: int, status: str) -> None:
        """Update the progress bar."""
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
            _thread.run = self
            for index in pending:
                results[index] = function(items[index])

        workers = [self._pool.submit(work) for _ in range(min(self.n_threads, len(items)))]
        while wait(workers, timeout=0.1).not_done:
            pass
        for worker in workers:
            worker.result()
        return results

    def as_completed(
        self,
        function: Callable[[S, T], R],
        shared: S,
        items: Sequence[T],
        is_small: bool = False,
        forked: bool = False,
    ) -> Iterator[tuple[int, R]]:
        """Yield each item's index and `function(shared, item)`, in the order that they finish.

        The work goes to the cluster if there is one, and else to `forked` processes or to threads.
        With `is_small`, a cluster gets the items in batches.
        Nothing is yielded after a stop, as work that was cut short would give another result.
        """
        work, is_stopped = partial(function, shared), lambda: self.stopped
        if self._cluster:
            return self._cluster.as_completed(function, shared, items, is_small, is_stopped)
        n_processes = min(self.n_threads, len(items))
        if forked and n_processes > 1:
            return forks.as_completed(work, items, n_processes, is_stopped)
        return self._in_threads(work, items)

    def _in_threads(
        self, function: Callable[[T], R], items: Sequence[T]
    ) -> Iterator[tuple[int, R]]:
        def work(item: T) -> Any:
            _thread.run = self
            return None if self.stopped else function(item)

        futures = {self._pool.submit(work, item): index for index, item in enumerate(items)}
        while futures and not self.stopped:
            for future in wait(futures, 0.1, FIRST_COMPLETED).done:
                if not self.stopped:
                    yield futures.pop(future), future.result()
