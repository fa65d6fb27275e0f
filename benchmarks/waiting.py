"""How long whole commands take, beside the last release, each in a fresh process.

Set RELEASE to the `src` folder of a checkout of commit 0b55b14.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, in_fresh_process, main, row, timed
from large import COMMAND

import symbed

SOURCES = {"now": Path(symbed.__file__).parents[1], "then": os.environ.get("RELEASE")}


def compared(commands, scratch):
    """In order, and with one cache of kernels that starts empty."""
    times = {}
    for name, source in SOURCES.items():
        os.environ.update(PYTHONPATH=str(source), NUMBA_CACHE_DIR=f"{scratch}/{name}")
        for title, arguments in commands.items():
            seconds, (_, peak) = timed(in_fresh_process, COMMAND, *arguments, "--out", scratch)
            times.setdefault(title, []).extend([seconds, peak])
    header("Command", "Seconds", "The release's", "Ratio", "Peak MB", "The release's")
    for title, (now, peak, then, old_peak) in times.items():
        row(title, now, then, now / then, peak, old_peak)


def commands(load):
    """The peak memory is that of the main process."""
    folder, rng = load.folder.resolve(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        wide = pd.DataFrame(rng.normal(size=(100, 20_000)).round(4)).add_prefix("g")
        y = wide["g1"] - wide["g7"] + rng.normal(size=100) / 2
        wide.assign(y=y).to_csv(path := Path(scratch, "wide.csv"), index=False)
        runs = {
            "wine": ["fit", folder / "wine.csv", "--target", "alcohol"],
            "dermatology": ["fit", folder / "dermatology.csv", "--label", "class"],
            "tecator": ["fit", folder / "tecator.csv", "--target", "fat"],
            "credit": ["fit", folder / "credit.csv", "--target", "Status"],
            "100 × 20,000, with no report": ["fit", path, "--target", "y", "--no-report"],
        }
        compared(runs, scratch)


if __name__ == "__main__":
    main(commands)
