"""What the benchmarks share: their command line, the tables, timing, and the printed rows."""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from symbed.errors import mute_notes


def main(*parts):
    """Run the parts named on the command line, or all. Each takes a function that loads a table."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference tables")
    parser.add_argument("parts", nargs="*", help=", ".join(part.__name__ for part in parts))
    arguments = parser.parse_args()

    def load(name):
        table = pd.read_csv(next(arguments.data.glob(f"{name}.csv*")))
        return table.iloc[:, :-1], table.iloc[:, -1]

    load.folder = arguments.data
    for part in parts:
        if part.__name__ in arguments.parts or not arguments.parts:
            print(f"\n{part.__doc__}\n", flush=True)
            part(load)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def fastest(function, repeats=5):
    return min(timed(function)[0] for _ in range(repeats))


def row(*cells):
    shown = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(shown) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def peak_megabytes():
    """This process's highest resident memory. Linux only."""
    status = Path("/proc/self/status").read_text()
    return round(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)


def in_fresh_process(code, *arguments):
    """The last line that `code` prints, followed by the peak memory of its process in MB."""
    code += "\nfrom common import peak_megabytes\nprint(peak_megabytes())"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True)
    *lines, peak = done.stdout.decode().splitlines()
    return lines[-1] if lines else "", int(peak)


def on_all_cores(function, jobs):
    """For figures of quality, which do not depend on what else is running."""
    return Parallel(-1, batch_size=1)(delayed(_call_quietly)(function, *job) for job in jobs)


def _call_quietly(function, *arguments):
    with mute_notes(), warnings.catch_warnings(action="ignore"):
        return function(*arguments)
