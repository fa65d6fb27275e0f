"""Shares a time limit among a search's stages, and a stage's time among its chains.

Time that one leaves unused goes to those that follow. A chain that keeps within its share is not
affected, so a generous limit gives the same result as none.
"""

import math
import threading
import time

from symbed.runtime.run import Run


class Pace:
    """One for each search. `moves` is how many its chains have made."""

    def __init__(self, run: Run) -> None:
        self.run, self.moves, self.lock = run, 0, threading.Lock()

    def stage(self, share: float, n_chains: int = 1) -> "Stage":
        """It starts now, and may take a `share` of the time that is left."""
        return Stage(self, share * self.run.seconds_left, n_chains)


class Stage:
    def __init__(self, pace: Pace, seconds: float, n_chains: int = 1) -> None:
        self._pace, self._seconds, self._waiting = pace, seconds, n_chains
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        """The share of its time that is left."""
        if self._pace.run.stopped or not self._seconds:
            return 0.0
        if math.isinf(self._seconds):
            return 1.0
        return max(0.0, self._end - time.monotonic()) / self._seconds

    def must_end(self) -> bool:
        """Ask only with work still to do, as a yes marks the run as cut short."""
        if is_over := not self.left:
            self.hurry()
        return is_over

    def hurry(self) -> None:
        self._pace.run.hurried = True

    def part(self, n_chains: int) -> "Stage":
        """The rest of this stage's time, for some chains to share."""
        return Stage(self._pace, max(0.0, self._end - time.monotonic()), n_chains)

    def turn(self) -> "Stage":
        """The time of a chain that starts now."""
        with self._pace.lock:
            waves = max(1, math.ceil(self._waiting / self._pace.run.n_threads))
            self._waiting -= 1
        return Stage(self._pace, max(0.0, self._end - time.monotonic()) / waves)

    def count_move(self) -> None:
        with self._pace.lock:
            self._pace.moves += 1
