"""Sends work to a Dask cluster that is already running."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from symbed.errors import SymbedError
from symbed.version import __version__

_PATIENCE = 5.0
_ATTEMPTS = 5


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise SymbedError(
                'A scheduler needs Dask. In symbed\'s folder, run: pip install ".[dask]"'
            ) from None
        self._dask, self._address = distributed, address
        try:
            self._client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SymbedError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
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
        return len(self._seats())

    def _seats(self) -> list[str]:
        """A worker's address for each thread. Its version is checked when it is first seen."""
        deadline = time.monotonic() + _PATIENCE
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise SymbedError(f"The Dask scheduler at {self._address} has no workers.")
            time.sleep(0.1)
        if new := threads.keys() - self._checked:
            # A lambda is sent whole, so it runs even where symbed is not installed.
            ask = lambda: __import__("symbed").__version__  # noqa: E731
            for worker, version in self._client.run(
                ask, workers=list(new), on_error="return"
            ).items():
                if version != __version__ and not isinstance(version, OSError):
                    has = f"symbed {version}" if isinstance(version, str) else "no symbed"
                    raise SymbedError(
                        f"The Dask worker {worker} has {has}, but needs symbed {__version__}."
                    )
            self._checked |= new
        turns = range(max(threads.values()))
        return [worker for turn in turns for worker, count in threads.items() if turn < count]

    def each(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        items: Sequence[Any],
        is_small: bool,
        stopped: Callable[[], bool],
    ) -> Iterator[tuple[int, Any]]:
        """Each item's place and `function(shared, item)`, as they finish. `shared` is sent once.

        Items that are `is_small` go in batches, which shrink so that workers finish together.
        """
        waiting = set(range(len(items)))
        for _ in range(_ATTEMPTS):
            futures: dict[Any, list[int]] = {}
            own_error = None
            try:
                seats = self._seats()
                for rank, batch in enumerate(_batches(sorted(waiting), len(seats), is_small)):
                    job = _Opaque((function, [items[place] for place in batch]))
                    futures[self._submit(shared, job, rank, seats)] = batch
                while futures and not stopped():
                    try:
                        with self._client.as_current():
                            self._dask.wait(list(futures), 0.2, "FIRST_COMPLETED")
                    except TimeoutError:
                        self.count_threads()
                    done = [future for future in futures if future.done()]
                    if own_error := self._raised_by(done):
                        raise own_error
                    for future, results in zip(done, self._client.gather(done), strict=True):
                        waiting -= set(futures[future])
                        yield from zip(futures.pop(future), results, strict=True)
                return
            except (CancelledError, self._dask.KilledWorker, OSError) as error:
                if error is own_error:
                    raise
                # Dask repeats a lost task by itself, but cannot bring back data that was sent.
                self._shared = None
                if self._client.status != "running":
                    break
            finally:
                if futures and self._client.status == "running":
                    self._client.cancel(list(futures))
        raise SymbedError(f"The Dask cluster at {self._address} keeps losing its work.")

    def _submit(self, shared: Any, job: "_Opaque", rank: int, seats: list[str]) -> Any:
        if self._shared is None or self._shared[0] is not shared:
            # Not broadcast, which Dask's memory manager undoes. Workers fetch it from each other.
            self._shared = shared, self._client.scatter([[shared]], hash=False)[0]
        # Dask spreads a long queue by itself, but leaves a few tasks wherever their data is.
        seat = [seats[rank % len(seats)]] if rank < 2 * len(seats) else None
        where = {"workers": seat, "allow_other_workers": True} if seat else {}
        return self._client.submit(_work, self._shared[1], job, pure=False, priority=-rank, **where)

    def _raised_by(self, futures: list[Any]) -> BaseException | None:
        """A task's own error, which would only come again. Dask's errors can be of its type."""
        errors = (future.exception() for future in futures if future.status == "error")
        return next((e for e in errors if not isinstance(e, self._dask.KilledWorker)), None)


def _batches(places: list[int], n_threads: int, is_small: bool) -> Iterator[list[int]]:
    while places:
        size = -(-len(places) // (2 * n_threads)) if is_small else 1
        yield places[:size]
        places = places[size:]


class _Opaque:
    """Dask would look inside lists and tuples for tasks."""

    def __init__(self, job: tuple[Callable[[Any, Any], Any], list[Any]]) -> None:
        self.function, self.items = job


def _work(shared: list[Any], job: _Opaque) -> list[Any]:
    return [job.function(shared[0], item) for item in job.items]
