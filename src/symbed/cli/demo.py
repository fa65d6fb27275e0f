"""`symbed demo`: the main job, on a table that comes with scikit-learn."""

from pathlib import Path

from symbed.cli import options as o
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
    """Reduce 10 measurements of 442 diabetes patients to two formulas."""
    from sklearn.datasets import load_diabetes, load_wine

    from symbed.cli.fit import fit
    from symbed.cli.paths import check_writable

    check_writable(out)
    out.mkdir(parents=True, exist_ok=True)
    # The manual's examples use this one.
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "class"})
    wine.assign(**{"class": wine["class"] + 1}).to_csv(out / "wine.csv", index=False)
    table, path = load_diabetes(as_frame=True, scaled=False).frame, out / "diabetes.csv"
    table.rename(columns=_NAMES).to_csv(path, index=False)
    notes.info("Reducing 10 measurements of 442 diabetes patients, in %s, to two formulas.", path)
    fit(path, label="progression", max_nodes=9, out=out, resamples=4)
