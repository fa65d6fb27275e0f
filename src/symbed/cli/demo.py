"""`symbed demo`: the main job, on a table that comes with scikit-learn."""

from pathlib import Path

from symbed.cli import options as o
from symbed.errors import notes


def demo(out: o.Out = Path("symbed-demo")) -> None:
    """Reduce 13 measurements of 178 wines to two formulas."""
    from sklearn.datasets import load_wine

    from symbed.cli.fit import fit
    from symbed.cli.paths import check_writable

    check_writable(out)
    out.mkdir(parents=True, exist_ok=True)
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    wine.assign(cultivar=wine["cultivar"] + 1).to_csv(out / "wine.csv", index=False)
    notes.info("Reducing 13 measurements of 178 wines, in %s, to two formulas.", out / "wine.csv")
    fit(out / "wine.csv", label="cultivar", out=out, resamples=4)
