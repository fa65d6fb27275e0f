"""Single-cell files."""

import io
import sys
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import symbed
from symbed.assessment import assess, narrowing
from symbed.cli import columns
from symbed.cli.columns import Roles, load
from symbed.files import annotated
from symbed.files.source import Source
from symbed.tables import sparse as screening

QUICK = ("--max-iter", 100, "--jobs", 1)


def cells(n_genes=8, layout=sparse.csr_matrix, dtype=np.float32):
    """The first three genes mark T cells, and the next three B cells."""
    rng, kinds = np.random.default_rng(0), np.resize(["T", "B"], 60)
    rates = np.full((60, n_genes), 0.3)
    rates[kinds == "T", :3] = rates[kinds == "B", 3:6] = 9
    genes = ["CD3D", "CD3E", "IL7R", "MS4A1", "CD79A", "HLA-DRA"]
    obs = {"kind": pd.Categorical(kinds), "donor": np.arange(60) // 5, "depth": rng.random(60)}
    return anndata.AnnData(
        layout(rng.poisson(rates).astype(dtype)),
        pd.DataFrame(obs, [f"{number:03}" for number in range(60)]),
        pd.DataFrame(index=genes + [f"G{number}" for number in range(6, n_genes)]),
        obsm={"X_umap": rng.normal(size=(60, 2)), "table": sparse.eye(60, format="csr")},
    )


def read(text):
    return pd.read_csv(io.StringIO(text), dtype={"obs_id": str})


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(annotated, "_BLOCK", 100)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_genes_are_the_inputs_and_annotations_have_roles(cli, layout, dtype):
    (data := cells(8, layout, dtype)).write_h5ad("t.h5ad")
    roles = Roles(["IL7R"], "kind", "donor", ["G6"], given="kind", layout=["X_umap2", "X_umap1"])
    loaded, genes = load(Source(Path("t.h5ad")), roles, 0), data.to_df()
    assert loaded.inputs.set_axis(genes.index).equals(genes.drop(columns=["IL7R", "G6"]))
    assert loaded.target.tolist() == genes["IL7R"].tolist()
    assert loaded.label.tolist() == loaded.given.tolist() == data.obs["kind"].tolist()
    assert np.array_equal(loaded.layout, data.obsm["X_umap"][:, ::-1])

    assert cli("fit", "t.h5ad", "--formula", "CD79A - 2*CD3E", "--no-report")[0] == 0
    written = read(cli("transform", "symbed-out", "t.h5ad", "--keep", "donor", "--keep", "G7")[1])
    assert list(written) == ["obs_id", "donor", "G7", "z1"]
    assert written["obs_id"].tolist() == data.obs_names.tolist()
    assert written["z1"].tolist() == (genes["CD79A"] - 2 * genes["CD3E"]).tolist()


def test_a_sample_of_rows_keeps_its_annotations(cli, monkeypatch):
    monkeypatch.setattr(columns, "most_rows", lambda *_: 25)
    monkeypatch.setattr("symbed.files.sampling.MOST_CLASSES", 10)
    (data := cells(layout=sparse.csc_matrix)).write_h5ad("t.h5ad")
    loaded = load(Source(Path("t.h5ad")), Roles(label="depth"), 0)
    rows = loaded.inputs.index - 1
    assert (len(rows), loaded.n_rows) == (25, 60)
    assert np.array_equal(loaded.inputs, data.to_df().iloc[rows])
    assert np.array_equal(loaded.label, data.obs["depth"].iloc[rows])


@pytest.mark.parametrize("role", ["--label", "--target"])
def test_a_wide_matrix_stays_sparse_and_gets_its_report(cli, monkeypatch, role):
    for module, name in ((columns, "MOST_CELLS"), (screening, "MOST_CELLS")):
        monkeypatch.setattr(module, name, 60 * 12)
    monkeypatch.setattr(narrowing, "WIDTH", 10)
    monkeypatch.delattr(assess, "_frame")
    cells(200).write_h5ad("t.h5ad")
    checks = ("--group", "donor", "--folds", 2, "--resamples", 1)
    status, _, notes = cli("fit", "t.h5ad", role, "kind", *checks, *QUICK)
    assert status == 0 and "Searching 12 of the 200 columns." in notes
    model = symbed.load("symbed-out/model.json")
    assert {*model._fitted.model.columns} & {*cells().var_names[:6]}
    assert list(pd.read_csv("symbed-out/features.csv"))[:3] == ["obs_id", "donor", "kind"]
    assert "f the 200 columns" in Path("symbed-out/report.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_names_that_clash_are_told_apart(cli):
    data = cells()
    data.var_names = [*data.var_names[:6], "CD3D", "depth"]
    data.write_h5ad("t.h5ad")
    notes = cli("fit", "t.h5ad", "--formula", "depth", "--no-report")[2]
    assert "a name that several genes share" in notes and "'CD3D-1'" in notes
    data.var["gene_ids"] = [f"G{n}" for n in range(8)]
    data.write_h5ad("t.h5ad")
    assert cli("fit", "t.h5ad", "--formula", "`CD3D (G6)` + depth", "--no-report")[0] == 0
    data[:, ::-1].write_h5ad("t.h5ad")
    written = read(cli("transform", "symbed-out", "t.h5ad", "--keep", "obs.depth")[1])
    assert written["z1"].tolist() == data.X.toarray()[:, 6:].sum(axis=1).tolist()
    assert np.allclose(written["obs.depth"], data.obs["depth"])


def test_a_file_from_before_anndata_0_7_is_read(cli):
    with h5py.File("t.h5ad", "w") as file:
        file["X"] = np.arange(6.0).reshape(3, 2)
        file["obs"] = np.array([("p", 0), ("q", 1), ("r", 0)], [("index", "S1"), ("kind", "i1")])
        file["var"] = np.array([("A",), ("B",)], [("index", "S1")])
        file["obsm"] = np.array([([1, 2],)] * 3, [("X_umap", "f8", 2)])
        file["uns/kind_categories"] = np.array(["T", "B"], "S1")
    loaded = load(Source(Path("t.h5ad")), Roles(label="kind", layout=["X_umap2"]), 0)
    assert loaded.inputs["B"].tolist() == [1, 3, 5] and loaded.label.tolist() == ["T", "B", "T"]
    assert loaded.layout["X_umap2"].tolist() == [2, 2, 2]


def test_an_unusable_file_gets_a_message(cli, monkeypatch):
    def refusal(path):
        status, _, notes = cli("fit", path)
        assert status == 2
        return notes

    (data := cells()).write_h5ad("good.h5ad")
    data.layers["counts"], data.X = data.X, None
    data.write_h5ad("bare.h5ad")
    assert "no matrix X. Set X to layers['counts']" in refusal("bare.h5ad")
    Path("cut.h5ad").write_bytes(Path("good.h5ad").read_bytes()[:3000])
    assert "damaged" in refusal("cut.h5ad")
    with h5py.File("other.h5", "w") as file:
        file["matrix"] = [1]
    assert "not AnnData" in refusal("other.h5")
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert ".[h5ad]" in refusal("good.h5ad")
