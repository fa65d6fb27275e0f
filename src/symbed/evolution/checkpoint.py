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
from symbed.model.atomic import atomic_write
from symbed.model.model import History
from symbed.version import __version__

# A killed run loses only this much work, and quick generations do not each wait for the disk.
_SECONDS_BETWEEN_SAVES = 2.0


class Snapshot(NamedTuple):
    """A generation that has yet to be scored. Its random streams follow from its number."""

    number: int
    population: list[Individual]
    best: Genes | None


class Checkpointing(NamedTuple):
    """Where to keep a search's state, and the settings that say which search it is."""

    path: Path
    settings: Any


class Checkpoint:
    """The latest snapshot and the history of a search on `values`, read from its file if any."""

    def __init__(self, checkpointing: Checkpointing, values: Floats) -> None:
        digest = hashlib.sha256(np.ascontiguousarray(values).data)
        digest.update(repr((__version__, values.shape, checkpointing.settings)).encode())
        self._path, self._key = checkpointing.path, digest.hexdigest()
        self._last_save = time.monotonic()
        self.snapshot: Snapshot | None = None
        self.history: History = []
        if self._path.exists():
            self._load()

    def update(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        if time.monotonic() - self._last_save > _SECONDS_BETWEEN_SAVES:
            self._save()

    def close(self, is_finished: bool) -> None:
        if is_finished:
            self._path.unlink(missing_ok=True)
        else:
            self._save()

    def _load(self) -> None:
        try:
            with np.load(self._path) as saved:
                header, best = json.loads(str(saved["head"])), saved["best"]
                trees, size = np.split(saved["genes"], saved["ends"][:-1]), header["n_trees"]
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise SymbedError(f"The checkpoint {self._path} is damaged. Start afresh.") from None
        if header["key"] != self._key:
            raise SymbedError(
                f"The checkpoint {self._path} is from another table, other settings or another "
                "version of symbed. Repeat those, or start afresh."
            )
        population = [tuple(trees[start : start + size]) for start in range(0, len(trees), size)]
        self.snapshot = Snapshot(header["number"], population, best)
        self.history = header["history"]

    def _save(self) -> None:
        number, population, best = self.snapshot or (0, [], None)
        if best is None:
            return
        trees = [tree for individual in population for tree in individual]
        genes, ends = np.concatenate(trees), np.cumsum([len(tree) for tree in trees])
        header = {
            "key": self._key,
            "number": number,
            "n_trees": len(population[0]),
            "history": [step for step in self.history if (step["step"] or 0) < number],
        }
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self._path) as draft, draft.open("wb") as file:
            np.savez(file, head=json.dumps(header), genes=genes, ends=ends, best=best)
        self._last_save = time.monotonic()
