"""The thesis's five tables, from a folder or from OpenML."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

from symbed.errors import SymbedError
from symbed.files.source import Source

OPENML_NAMES = {
    "clean1": "clean1",
    "dermatology": "dermatology",
    "ionosphere": "ionosphere",
    "segmentation": "segment",
    "wine": "wine",
}
# The thesis counts these among clean1's features.
_IDENTIFIERS = ["molecule_name", "conformation_name"]


class Labelled(NamedTuple):
    inputs: pd.DataFrame
    classes: Any

    def fingerprint(self) -> str:
        content = np.column_stack([self.inputs, self.classes]).tobytes()
        return hashlib.sha256(content + repr(list(self.inputs)).encode()).hexdigest()


def load(name: str, folder: Path | None) -> Labelled:
    inputs, labels = _fetch(name) if folder is None else _read(folder / f"{name}.csv")
    try:
        inputs = inputs.drop(columns=_IDENTIFIERS, errors="ignore").astype(float).dropna()
    except ValueError as error:
        raise SymbedError(f"The inputs of {name} must all be numbers: {error}") from None
    classes = pd.factorize(labels[inputs.index].astype(str), sort=True)[0]
    return Labelled(inputs.reset_index(drop=True), classes)


def _read(path: Path) -> tuple[pd.DataFrame, Any]:
    source = Source(path)
    table = source.sample(10**6, 0)[0].frame(source.names)
    return table.iloc[:, :-1], table.iloc[:, -1]


def _fetch(name: str) -> tuple[pd.DataFrame, Any]:
    try:
        return fetch_openml(OPENML_NAMES[name], version=1, return_X_y=True, n_retries=1)
    except OSError as error:
        raise SymbedError(
            f"Cannot fetch {name} from OpenML ({error}). Without a network, pass --data with a "
            f"folder that holds {name}.csv, with the class in its last column."
        ) from None
