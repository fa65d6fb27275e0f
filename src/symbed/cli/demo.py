"""`symbed demo`: the main job, on a table that comes with scikit-learn."""

from pathlib import Path

from symbed.cli import options as o
from symbed.cli.fit import Method, fit
from symbed.cli.paths import check_writable
from symbed.errors import notes

# From the table's description in scikit-learn.
_NAMES = {
    "bp": "blood_pressure",
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "lipid_ratio",
    "s5": "log_triglycerides",
    "s6": "glucose",
    "target": "progression",
}


def demo(out: o.Out = Path("symbed-demo")) -> None:
    """Find the clusters among 178 wines, name their markers, and draw them."""
    from sklearn.datasets import load_diabetes, load_wine

    check_writable(out)
    out.mkdir(parents=True, exist_ok=True)
    wine, path = load_wine(as_frame=True).frame, out / "wine.csv"
    wine["class"] = wine.pop("target") + 1
    wine.to_csv(path, index=False)
    # A table to try a prediction on.
    diabetes = load_diabetes(as_frame=True, scaled=False).frame
    diabetes.rename(columns=_NAMES).to_csv(out / "diabetes.csv", index=False)
    notes.info("Finding clusters in 13 measurements of 178 wines, in %s.", path)
    fit(path, label="class", method=Method.CLUSTERS, out=out)
