"""Sends work to a Dask cluster that is already running."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from symbed.errors import SymbedError
from symbed.version import __version__

# Seconds to wait for a scheduler or a worker. A wrong address should fail while the user watches.
_TIMEOUT = 5.0
# A few workers may be lost in one call. More suggest that the work itself kills them.
_ATTEMPTS = 5


class Cluster:
    """A client of the scheduler at `address`, whose workers must have this version of symbed."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise SymbedError(
                'A scheduler needs Dask. In symbed\'s folder, run: pip install ".[dask]"'
            ) from None
        self._dask, self._address = distributed, address
        try:
            self._client = distributed.Client(address, timeout=_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SymbedError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        # The data that was last sent, and its future.
        self._shared: tuple[Any, Any] | None = None
        self._checked: set[str] = set()
        try:
            self.count_threads()
        except SymbedError:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    def count_threads(self) -> int:
        return len(self._workers_by_thread())

    def _workers_by_thread(self) -> list[str]:
        """Each worker's address, once for each of its threads, in round-robin order."""
        deadline = time.monotonic() + _TIMEOUT
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise SymbedError(f"The Dask scheduler at {self._address} has no workers.")
            time.sleep(0.1)
        if new_workers := threads.keys() - self._checked:
            self._check_versions(list(new_workers))
            self._checked |= new_workers
        turns = range(max(threads.values()))
        return [worker for turn in turns for worker, count in threads.items() if turn < count]

    def _check_versions(self, workers: list[str]) -> None:
        # A lambda is sent whole, so it runs even where symbed is not installed.
        ask = lambda: __import__("symbed").__version__  # noqa: E731
        for worker, version in self._client.run(ask, workers=workers, on_error="return").items():
            if version != __version__ and not isinstance(version, OSError):
                has = f"symbed {version}" if isinstance(version, str) else "no symbed"
                raise SymbedError(
                    f"The Dask worker {worker} has {has}, but needs symbed {__version__}."
                )

    def as_completed(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        items: Sequence[Any],
        is_small: bool,
        is_stopped: Callable[[], bool],
    ) -> Iterator[tuple[int, Any]]:
        """Each item's index and `function(shared, item)`, as they finish. `shared` is sent once."""
        waiting = set(range(len(items)))
        for _ in range(_ATTEMPTS):
            futures: dict[Any, list[int]] = {}
            task_error = None
            try:
                workers = self._workers_by_thread()
                for rank, batch in enumerate(_batches(sorted(waiting), len(workers), is_small)):
                    # Dask would search lists among a task's arguments, but not inside a partial.
                    task = partial(_run_batch, function, [items[index] for index in batch])
                    futures[self._submit(task, shared, rank, workers)] = batch
                while futures and not is_stopped():
                    done = self._wait_briefly(list(futures))
                    if task_error := self._task_error(done):
                        raise task_error
                    for future, results in zip(done, self._client.gather(done), strict=True):
                        waiting -= set(futures[future])
                        yield from zip(futures.pop(future), results, strict=True)
                return
            except (CancelledError, self._dask.KilledWorker, OSError) as error:
                if error is task_error:
                    raise
                # Dask repeats a lost task by itself, but cannot bring back data that was sent.
                self._shared = None
                if self._client.status != "running":
                    break
            finally:
                if futures and self._client.status == "running":
                    self._client.cancel(list(futures))
        raise SymbedError(f"The Dask cluster at {self._address} keeps losing its work.")

    def _submit(self, task: Callable[..., Any], shared: Any, rank: int, workers: list[str]) -> Any:
        if self._shared is None or self._shared[0] is not shared:
            # Not broadcast, which Dask's memory manager undoes. Workers fetch it from each other.
            self._shared = shared, self._client.scatter([[shared]], hash=False)[0]
        # Dask spreads a long queue by itself, but leaves a few tasks wherever their data is.
        placement = {}
        if rank < 2 * len(workers):
            placement = {"workers": [workers[rank % len(workers)]], "allow_other_workers": True}
        return self._client.submit(task, self._shared[1], pure=False, priority=-rank, **placement)

    def _wait_briefly(self, futures: list[Any]) -> list[Any]:
        """The futures that are done. If none finishes, check that there are still workers."""
        try:
            with self._client.as_current():
                self._dask.wait(futures, 0.2, "FIRST_COMPLETED")
        except TimeoutError:
            self.count_threads()
        return [future for future in futures if future.done()]

    def _task_error(self, futures: list[Any]) -> BaseException | None:
        """An error that a task raised. It may be of the same type as Dask's, but is not retried."""
        errors = (future.exception() for future in futures if future.status == "error")
        return next((e for e in errors if not isinstance(e, self._dask.KilledWorker)), None)


def _batches(indices: list[int], n_threads: int, is_small: bool) -> Iterator[list[int]]:
    """Guided self-scheduling: batches of small items shrink, so that workers finish together."""
    while indices:
        size = math.ceil(len(indices) / (2 * n_threads)) if is_small else 1
        yield indices[:size]
        indices = indices[size:]


def _run_batch(function: Callable[..., Any], items: list[Any], shared: list[Any]) -> list[Any]:
    return [function(shared[0], item) for item in items]
