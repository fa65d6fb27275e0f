import numpy as np
import pandas as pd
import pytest

import symbed


@pytest.fixture
def kinds(tmp_path):
    """Five kinds of row, each high in three columns of its own."""
    rng, kind = np.random.default_rng(0), np.arange(150) % 5
    table = pd.DataFrame(rng.normal(size=(150, 15)) + 5 * (np.arange(15) // 3 == kind[:, None]))
    table = table.round(2).add_prefix("gene ").assign(kind=np.array(list("abcde"))[kind])
    table.to_csv(tmp_path / "t.csv", index=False)
    return table


def test_the_screen_has_the_clusters_and_the_files_have_their_rows(cli, kinds):
    status, output, _ = cli(
        "fit", "t.csv", "--label", "kind", "--method", "clusters", "--no-report"
    )
    lines = output.splitlines()
    assert status == 0 and lines[0].split()[:2] == ["Cluster", "Rows"] and "High in" in lines[0]
    shown = sorted(sorted(line.split("%")[1].strip().split(", ")) for line in lines[1:6])
    assert shown == sorted(sorted(f"gene {3 * k + n}" for n in range(3)) for k in range(5))
    model, features = symbed.load("symbed-out/model.json"), pd.read_csv("symbed-out/features.csv")
    assert list(features) == ["kind", "z1", "z2", "cluster"]
    assert features["cluster"].tolist() == model.predict(kinds.drop(columns="kind")).tolist()
    assert (
        cli("transform", "symbed-out", "t.csv", "--chances", "--reasons", 1, "-o", "o.csv")[0] == 0
    )
    outputs = pd.read_csv("o.csv")
    assert outputs.filter(like="chance_").shape[1] == 5
    assert outputs["reason_1"].str.extract(r"gene (\d+)")[0].astype(int).floordiv(3).tolist() == [
        n % 5 for n in range(150)
    ]


def test_given_clusters_and_a_layout_are_explained(cli, kinds):
    kinds.assign(u=kinds["gene 0"] - kinds["gene 3"], v=kinds["gene 6"]).to_csv(
        "t.csv", index=False
    )
    status, output, _ = cli("fit", "t.csv", "--given", "kind", "--layout", "u,v", "--no-report")
    assert status == 0 and "gave 100% of them your cluster" in " ".join(output.split())
    features = pd.read_csv("symbed-out/features.csv")
    assert features["cluster"].equals(features["kind"])
    assert np.corrcoef(features["z2"], kinds["gene 6"])[0, 1] > 0.95


def test_a_map_points_to_clusters_and_one_cloud_is_one_cluster(cli, small):
    small.to_csv("t.csv", index=False)
    assert "--method clusters" in cli("fit", "t.csv", "--max-iter", 50, "--no-report")[2]
    assert "they are one cluster" in cli("fit", "t.csv", "--method", "clusters", "--no-report")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--clusters many", "--clusters must be 'auto' or a whole number"),
        ("--method clusters --dims 4", "--dims must be a whole number from 1 to 3"),
        ("--method clusters --target kind", "takes no --target"),
        ("--method scales --given kind", "--given and --layout are for --method clusters"),
        ("--given kind --clusters 3", "3 clusters were asked for, but 5 were given"),
        ("--layout kind", "must hold numbers"),
    ],
)
def test_a_mistake_gets_one_message(cli, kinds, options, message):
    status, _, notes = cli("fit", "t.csv", *options.split())
    assert status == 2 and message in notes
