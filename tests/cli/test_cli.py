import io
import signal
import subprocess
import sys
from pathlib import Path

import outcomes
import pandas as pd
import pytest

import symbed
from symbed.cli.screen import describe

QUICK = ("--method", "gpmal", "--generations", 2, "--no-report")


def test_fit_prints_what_it_saves_and_transform_repeats_it(cli, wine_csv):
    status, output, _ = cli("fit", wine_csv, "--label", "class", "--out", "wine", *QUICK)
    assert status == 0
    model = symbed.load("wine/model.json")
    assert f"{describe(model._fitted)}\n" in output and "\n  z2 " in output
    assert "class" not in model.feature_names_in_
    features = pd.read_csv("wine/features.csv")
    assert list(features) == ["class", "z1", "z2"]

    used = sorted({name for formula in model.formulas_ for name in formula.columns})
    pd.read_csv(wine_csv)[used].to_csv("new.csv", index=False)
    status, output, _ = cli("transform", "wine/model.json", "new.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(output)), features[["z1", "z2"]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["wine.csv", "--label", "clas"], "Did you mean 'class'?"),
        (["wine.csv", "--ignore", "[red]x"], "no column '[red]x'"),
        (["wine.csv", "--dims", 0], "--dims must be"),
        (["wine.csv", "--seed", -1], "--seed must be"),
        (["wine.csv", "--max-time", "nan"], "--max-time must be"),
        (["wine.csv", "--out", "wine.csv/x"], "not a folder"),
        (["short.csv"], "Too few rows"),
        (["infinite.csv"], "'b' holds infinity in row 2"),
        (["empty.csv"], "empty.csv"),
    ],
)
def test_a_mistake_gets_one_message_and_keeps_earlier_outputs(cli, wine_csv, arguments, message):
    Path("short.csv").write_text("a,b\n1,2\n")
    Path("infinite.csv").write_text("a,b\n1,2\n3,inf\n4,5\n")
    Path("empty.csv").touch()
    Path("symbed-out").mkdir()
    Path("symbed-out/model.json").write_text("earlier")
    status, output, notes = cli("fit", *arguments, *QUICK)
    assert (status, output) == (2, "")
    assert message in notes and notes.count("\n") == 1
    assert [path.read_text() for path in Path("symbed-out").iterdir()] == ["earlier"]


def test_version(cli):
    assert cli("--version") == (0, f"symbed {symbed.__version__}\n", "")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "symbed", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_nothing_heavy_and_transform_compiles_nothing(wine_csv):
    assert not {"numpy", "pandas"} & imported_by("--help")
    modules = imported_by(
        "transform", Path(__file__).parents[1] / "saved_models/v1-GPEAE.json", wine_csv
    )
    assert "numpy" in modules and not {"numba", "sklearn", "symbed.methods"} & modules


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_saves_the_best_so_far(wine_csv, tmp_path, monkeypatch):
    # The bar is drawn live only on a terminal, and tells the test that the search has begun.
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    command = [sys.executable, "-m", "symbed", "fit", wine_csv, "--method", "gpeae"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "Generation" in line)
        process.send_signal(signal.SIGINT)
        output, notes = process.communicate()
    assert process.returncode == 130 and "Interrupted" in notes
    assert str(symbed.load(tmp_path / "symbed-out/model.json").formulas_[0]) in output


def test_the_demo_names_three_clusters_and_writes_the_manuals_table(cli):
    status, output, _ = cli("demo")
    assert status == 0 and "proline" in output and "score_2" in output and "PCA does" not in output
    assert {"report.html", "model.json", "features.csv", "wine.csv", "diabetes.csv"} == {
        path.name for path in Path("symbed-demo").iterdir()
    }


@pytest.mark.parametrize(
    ("kind", "options", "family"),
    [
        ("proportions", [], "proportion"),
        ("proportions", ["--family", "gaussian"], "gaussian"),
        ("proportions", ["--family", "binomial", "--formula", "age"], "proportion"),
        ("tweedie", [], "tweedie"),
        ("tweedie", ["--family", "tweedie", "--exposure", "years"], "tweedie"),
    ],
)
def test_a_family_is_chosen_or_given(cli, kind, options, family):
    _, X, y = outcomes.example(kind, 300)
    X.join(y).to_csv("table.csv", index=False)
    assert cli("fit", "table.csv", "--target", y.name, "--folds", 2, *options)[0] == 0
    assert symbed.load("symbed-out/model.json")._fitted.model.glm.family == family


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--family", "gamma"], "--family must be"),
        (["--family", "tweedie", "--task", "counts"], "does not go with"),
        (["--family", "binomial", "--task", "classification"], "does not go with"),
    ],
)
def test_a_family_that_cannot_be_is_refused(cli, wine_csv, options, message):
    status, _, errors = cli("fit", wine_csv, "--target", "hue", *options)
    assert status != 0 and message in errors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target hue --dims 2", "--dims does not apply with a --target. Use --max-features."),
        ("--target hue --horizon 2", "--horizon does not apply without --event."),
        ("--rises ash", "--rises does not apply without a --target."),
        ("--formula ash --no-means", "--no-means does not apply with --formula."),
        ("--method scales --max-iter 5", "--max-iter does not apply to --method scales."),
        ("--target hue --rises ash --falls ash", "'ash' is given to both --rises and --falls."),
        ("--target hue --exposure ash --order a,b", "--order does not go with --exposure."),
    ],
)
def test_a_flag_that_does_not_suit_the_others_is_named(cli, wine_csv, options, message):
    status, _, notes = cli("fit", wine_csv, *options.split())
    assert (status, notes) == (2, f"Error: {message}\n")
