"""The state of a long evolution on disk, so that a killed run can go on where it was."""

import hashlib
import json
import time
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from symbed.errors import SymbedError
from symbed.evolution.genome import Individual
from symbed.formula.operators import Floats
from symbed.kernels.genes import Genes
from symbed.model.atomic import replacing
from symbed.model.model import History
from symbed.version import __version__

_SECONDS = 2.0


class Snapshot(NamedTuple):
    """A generation that has yet to be scored. Random streams need no saving: see `evolution`."""

    number: int
    population: list[Individual]
    best: Genes | None


class Checkpointing(NamedTuple):
    """Where to keep a search's state, and the settings that say which search it is."""

    path: Path
    settings: Any


class Checkpoint:
    """`values` and `settings` say which search this is. `history` is kept with each snapshot."""

    def __init__(self, path: Path, values: Floats, settings: Any) -> None:
        digest = hashlib.sha256(np.ascontiguousarray(values).data)
        digest.update(repr((__version__, values.shape, settings)).encode())
        self._path, self._key, self._saved = path, digest.hexdigest(), time.monotonic()
        self._latest: Snapshot | None = None
        self.history: History = []

    def load(self) -> Snapshot | None:
        if not self._path.exists():
            return None
        try:
            with np.load(self._path) as saved:
                head, genes, best = json.loads(str(saved["head"])), saved["genes"], saved["best"]
                trees, size = np.split(genes, saved["ends"][:-1]), head["n_trees"]
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise SymbedError(f"The checkpoint {self._path} is damaged. Start afresh.") from None
        if head["key"] != self._key:
            raise SymbedError(
                f"The checkpoint {self._path} is from another table, other settings or another "
                "version of symbed. Repeat those, or start afresh."
            )
        self.history = head["history"]
        population = [tuple(trees[start : start + size]) for start in range(0, len(trees), size)]
        return Snapshot(head["number"], population, best)

    def note(self, snapshot: Snapshot) -> None:
        self._latest = snapshot
        if time.monotonic() - self._saved > _SECONDS:
            self.save()

    def save(self) -> None:
        number, population, best = self._latest or (0, [], None)
        if best is None:
            return
        trees = [tree for individual in population for tree in individual]
        history = [step for step in self.history if (step["step"] or 0) < number]
        head = {
            "key": self._key,
            "number": number,
            "n_trees": len(population[0]),
            "history": history,
        }
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._path) as draft, draft.open("wb") as file:
            ends = np.cumsum(list(map(len, trees)))
            np.savez(file, head=json.dumps(head), genes=np.concatenate(trees), ends=ends, best=best)
        self._saved = time.monotonic()

    def close(self, is_finished: bool) -> None:
        if is_finished:
            self._path.unlink(missing_ok=True)
        else:
            self.save()
