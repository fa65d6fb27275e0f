import subprocess
import sys
import time
from pathlib import Path

import pytest
from quick import quick

import symbed
from symbed.model.file import encode
from symbed.runtime.run import Run


def test_a_killed_run_resumes_to_the_same_model(cli, wine_csv):
    options = "--method", "gpeae", "--layers", "8", "--generations", "30", "--no-report"
    arguments = "fit", "wine.csv", *options
    code = (
        "from symbed.evolution import checkpoint; "
        "checkpoint._SECONDS_BETWEEN_SAVES = 0; import symbed.__main__"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], stderr=subprocess.DEVNULL
    ) as process:
        while not Path("symbed-out/checkpoint.npz").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not Path("symbed-out/model.json").exists()
    assert "Going on from" in cli(*arguments, "--resume")[2]
    cli(*arguments, "--out", "whole")
    assert Path("symbed-out/model.json").read_bytes() == Path("whole/model.json").read_bytes()
    assert not Path("symbed-out/checkpoint.npz").exists()


@pytest.mark.parametrize(
    ("name", "options"), [("GPEAE", {}), ("GPEAE", {"decoder": "solved"}), ("GPMaL", {})]
)
def test_a_stopped_run_goes_on_only_with_the_same_table_and_settings(
    name, options, wine, tmp_path, monkeypatch
):
    model, path, shown = quick(name, n_generations=9, **options), tmp_path / "state.npz", []
    expected = encode(model.fit(wine)._fitted)
    monkeypatch.setattr(Run, "show", lambda run, done, *_: run.stop.fill(done == 4))
    model.fit(wine, checkpoint=path)
    for other, table in ((quick(name, n_generations=10), wine), (model, wine[1:])):
        with pytest.raises(symbed.SymbedError, match="another table, other settings"):
            other.fit(table, checkpoint=path)
    monkeypatch.setattr(Run, "show", lambda _, done, *__: shown.append(done))
    assert encode(model.fit(wine, checkpoint=path)._fitted) == expected and min(shown) >= 4


def test_a_damaged_checkpoint_is_refused(wine, tmp_path):
    (path := tmp_path / "state.npz").write_bytes(b"not an archive")
    with pytest.raises(symbed.SymbedError, match="is damaged"):
        quick("GPMaL").fit(wine, checkpoint=path)
