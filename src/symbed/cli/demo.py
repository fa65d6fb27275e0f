"""`symbed demo`: the main job, on a table that comes with scikit-learn."""

import logging
from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("symbed-demo"),
) -> None:
    """Reduce 13 measurements of 178 wines to two formulas."""
    from sklearn.datasets import load_wine

    from symbed.cli.fitting import build_estimator, fit_and_write, split_columns

    logging.getLogger("symbed").info("Reducing 13 measurements of 178 wines to two formulas.")
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    estimator = build_estimator("gpeae", {"--generations": 50, "--seed": 0}, False)
    fit_and_write(estimator, *split_columns(wine, None, "cultivar", []), out)
