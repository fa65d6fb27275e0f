"""How long whole commands take, beside the last release, each in a fresh process.

Set RELEASE to the `src` folder of a checkout of commit 5aeae48.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, in_fresh_process, main, row, timed
from large import COMMAND

import symbed

SOURCES = Path(symbed.__file__).parents[1], os.environ.get("RELEASE")


def measured(source, arguments, scratch):
    os.environ["PYTHONPATH"] = str(source)
    seconds, (_, peak) = timed(in_fresh_process, COMMAND, *arguments, "--out", scratch)
    return seconds, peak


def compared(commands, scratch):
    """Medians of three runs, in which the two take turns."""
    header("Command", "Seconds", "The release's", "Ratio", "Peak MB", "The release's")
    for title, arguments in commands.items():
        runs = [[measured(source, arguments, scratch) for source in SOURCES] for _ in range(3)]
        (now, peak), (then, old_peak) = np.median(runs, axis=0)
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
