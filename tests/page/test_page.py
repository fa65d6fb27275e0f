"""The report, driven in headless Chromium."""

import copy
import re

import numpy as np
import openpyxl
import outcomes
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from programs import program
from quick import quick
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score

import symbed
from symbed.explain.reasons import margin_contributions
from symbed.formula.table import Table

HOSTILE = "</script><b>x"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET)


@pytest.fixture
def show(browser):
    """Opens a page, which must ask for nothing and log no error."""
    permissions, faults = ["clipboard-read", "clipboard-write"], []
    context = browser.new_context(permissions=permissions, has_touch=True)

    def opened(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on(
            "request", lambda request: request.url != path.as_uri() and faults.append(request.url)
        )
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X[["flavanoids", "proline", "color_intensity"]].rename(columns={"proline": HOSTILE})
    X["id"] = [f"<i>wine {number}" for number in range(len(X))]
    model, path = quick("FormulaEmbedding").fit(X), tmp_path_factory.mktemp("page") / "report.html"
    symbed.report(model, X, label=y, path=path, folds=2, resamples=2, keep=["id"])
    return model, path, X


def unfold(page):
    page.locator("details.fold").evaluate_all("(all) => all.forEach((part) => (part.open = true))")
    return page


def data_of(page):
    return page.evaluate("JSON.parse(document.getElementById('data').textContent)")


def point_at(page, plot, x, y, place):
    """Where on the screen a point of a figure should be, from all its coordinates."""
    (canvas := page.locator(f"#plot-{plot} canvas")).scroll_into_view_if_needed()
    box = canvas.bounding_box()
    across, up = (0.04 + 0.92 * (v[place] - min(v)) / (max(v) - min(v)) for v in (x, y))
    return box["x"] + 62 + across * (box["width"] - 74), box["y"] + 294 - up * 286


def features_in(page):
    return next(point for point in data_of(page)["front"] if point["isSaved"])["rows"]["features"]


def test_names_are_shown_as_their_characters(show, written):
    page = unfold(show(written[1]))
    expect(page.locator("#main-formulas")).to_contain_text(HOSTILE)
    page.locator("#plot-ours").press("ArrowRight")
    expect(page.locator("#row")).to_contain_text("<i>wine")
    assert (
        page.locator("b", has_text="x").count() == page.locator("i", has_text="wine").count() == 0
    )
    assert "`" not in page.locator("main").inner_text()


def test_hover_shows_the_row(show, written):
    page = show(written[1])
    # The highest point has no other on top of it. The page shuffles its rows.
    row = written[0].transform(X := written[2])[:, 1].argmax()
    place = data_of(page)["titles"].index(X["id"][row])
    page.mouse.move(*point_at(page, "ours", *features_in(page), place))
    expect(page.locator("#tip", has_text=X["id"][row])).to_contain_text(
        f"{HOSTILE}: {X[HOSTILE][row]:.0f}"
    )


def test_the_colour_can_be_chosen(show, written):
    page = show(written[1])
    expect(page.locator("#legend")).to_have_text("● 0● 1● 2")
    page.select_option("#colour", label=HOSTILE)
    expect(page.locator("#legend .ramp")).to_be_visible()


def test_a_click_on_the_front_shows_that_model(show, written):
    page, smallest = unfold(show(written[1])), written[0].front_.iloc[0]
    sizes = ([point[key] for point in data_of(page)["front"]] for key in ("nodes", "score"))
    page.mouse.click(*point_at(page, "front", *sizes, 0))
    expect(page.locator("#point-option")).to_have_text(f"--max-nodes {smallest['max_nodes']}")
    expect(page.locator("#point-formulas")).to_contain_text(smallest["formulas"][0].columns[0])
    page.locator("#plot-point").press("ArrowLeft")
    row = list(written[2]["id"]).index(page.locator("#row h3").inner_text())
    value = page.locator("#row-facts tr", has_text="z1").locator("td").inner_text()
    expected = written[0].choose(smallest["max_nodes"]).transform(written[2])[row, 0]
    assert float(value) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("shape", ["box", "lasso"])
def test_a_drag_says_what_sets_those_rows_apart(show, written, shape):
    page, X = show(written[1]), written[2].set_index("id")
    x, y = map(np.array, features_in(page))
    # The widest gap near the middle leaves no point on the edge.
    middle = np.sort(x)[60:120]
    edge = middle[np.diff(middle).argmax() :][:2].mean()
    left, _ = point_at(page, "ours", [*x, edge], [*y, y[0]], -1)
    box = page.locator("#plot-ours canvas").bounding_box()
    right, top, bottom = box["x"] + box["width"] - 2, box["y"] + 2, box["y"] + 330
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in (
        [(right, top), (right, bottom), (left, bottom)] if shape == "lasso" else [(right, bottom)]
    ):
        page.mouse.move(*corner, steps=4)
    page.mouse.up()
    is_inside = X.index.isin(np.array(data_of(page)["titles"])[x > edge])
    expect(page.locator("#contrast h3")).to_contain_text(f"The {is_inside.sum()} rows")
    name, inside, outside, _ = (
        page.locator("#contrast tbody tr").first.locator("th, td").all_inner_texts()
    )
    assert name == max(X, key=lambda column: abs(roc_auc_score(is_inside, X[column]) - 0.5))
    assert [float(outside), float(inside)] == pytest.approx(
        X[name].groupby(is_inside).mean(), rel=0.01
    )


def test_a_label_in_the_legend_is_picked_by_keyboard(show, written):
    page = show(written[1])
    page.locator("#legend button").nth(2).press("Enter")
    expect(page.locator("#contrast h3")).to_have_text(
        "The 48 rows where target is 2, against the other 130"
    )
    expect(page.locator("#contrast tbody tr").first).to_contain_text("flavanoids0.781")
    page.click("#contrast button")
    expect(page.locator("#contrast")).to_be_hidden()


def test_the_buttons_copy_each_export(show, written):
    page = show(written[1])
    for title, name in (("Python", "python"), ("LaTeX", "latex")):
        assert copied(page, title) == written[0].export(name)
    page.select_option("#formulas .copy select", label="PostgreSQL")
    assert copied(page, "SQL") == written[0].export("sql", dialect="postgres", keep=["id"])
    expect(page.locator("#formulas [role=status]")).to_contain_text("--keep")


def copied(page, title):
    page.click(f"#formulas [data-export={title}]")
    expect(page.locator("#formulas [role=status]")).to_contain_text(f"as {title}")
    return page.evaluate("navigator.clipboard.readText()")


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """Price is 100·carat², half as much again if fine; one row's is far too high."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"carat": rng.uniform(1, 3, 200), "cut": ["fine", "poor"] * 100})
    X["id"] = [f"stone {number}" for number in range(200)]
    y = 100 * X["carat"] ** 2 * np.where(X["cut"] == "fine", 1.5, 1) * rng.lognormal(0, 0.05, 200)
    y[17] += 500
    path = tmp_path_factory.mktemp("page") / "report.html"
    model = quick("FormulaRegressor", target_scale="log")
    options = {"path": path, "folds": 2, "resamples": 2, "keep": ["id"]}
    return symbed.report(model, X, y.rename("price"), **options), path, X


def test_effects_are_told_in_the_targets_units(show, priced):
    page = show(priced[1])
    sentences = page.locator(".effect figcaption")
    expect(sentences.first).to_contain_text(re.compile(r"10% more carat: 2[01]% more price"))
    expect(sentences.nth(1)).to_contain_text("cut")
    expect(page.locator("#meaning .bar:has(.up)")).to_contain_text("carat")
    expect(page.locator("#ratios")).to_contain_text("log(carat) †")
    expect(page.locator("#through svg")).to_have_count(2)
    expect(page.locator("#scores")).to_contain_text(re.compile(r"intervals held [89]\d%"))


def test_a_row_is_picked_by_list_name_key_click_and_tap(show, priced):
    page, (assessment, _, X) = unfold(show(priced[1], 390)), priced
    title, search = page.locator("#row h3"), page.locator("#find input")
    page.locator("#notable button").first.tap()
    expect(title).to_have_text("stone 17")
    search.fill("Stone 3")
    search.press("Enter")
    expect(title).to_have_text("stone 3")
    predicted = page.locator("#row-facts tr", has_text="Predicted").locator("td").inner_text()
    assert float(predicted) == pytest.approx(assessment.estimator.predict(X)[3], rel=1e-3)
    expect(page.locator("#row-reasons")).to_contain_text("carat")
    expect(page.locator("#row-reasons")).to_contain_text(re.compile('cut is (not "fine"|"poor")'))
    search.fill("stone 999")
    search.press("Enter")
    expect(page.locator("#found")).to_contain_text("None of the 200 rows")
    # The first row of the data is the worst, which has no other near it.
    for press in (page.touchscreen.tap, page.mouse.click):
        page.locator("#plot-heldout").press("ArrowRight")
        expect(title).not_to_have_text(re.compile("^stone (3|17)$"))
        press(*point_at(page, "heldout", data_of(page)["actual"], data_of(page)["predicted"], 0))
        expect(title).to_have_text("stone 17")
        plot, panel, reasons = (
            page.locator(n).bounding_box() for n in ("#plot-heldout", "#row", "#row-reasons")
        )
        assert (
            -1 <= plot["y"] <= panel["y"] - plot["height"] + 1
            and reasons["y"] + reasons["height"] <= 800
        )
    typical = page.locator("#row-values tr", has_text="carat").locator("td").last.inner_text()
    assert float(typical) == pytest.approx(X["carat"].median(), abs=0.02)


def test_a_smaller_model_changes_the_score_and_the_copies(show, priced):
    page, assessment = unfold(show(priced[1])), priced[0]
    nodes, saved = assessment.sizes.index.min(), assessment.estimator.export("text")
    page.select_option("#model", index=0)
    expect(page.locator("#point-score")).to_contain_text(assessment.sizes["text"][nodes])
    smaller = copy.deepcopy(assessment.estimator).choose(total_nodes=int(nodes))
    assert copied(page, "Text") == smaller.export("text") != saved
    page.click("#other-model button")
    assert copied(page, "Text") == saved


def test_the_workbook_holds_live_formulas(show, priced, tmp_path):
    page = show(priced[1])
    with page.expect_download() as started:
        page.locator(".download").first.press("Enter")
    started.value.save_as(path := tmp_path / "model.xlsx")
    assert openpyxl.load_workbook(path).active["D2"].value.startswith("=")
    sheet = pd.read_excel(path, engine="openpyxl")
    assert np.allclose(sheet["prediction"], priced[0].estimator.predict(priced[2][:5]))


def test_many_columns_wrap_on_a_phone_and_can_all_be_seen(show, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 30))).add_prefix("column_")
    total = " - ".join(table.columns)
    formulas = [f"exp(0.1*({total}))", f"sqrt(abs({total}))/(2 + column_0^2)"]
    symbed.report(formulas, table, path=(path := tmp_path / "report.html"), folds=0)
    page = show(path, 390)
    spill = "(all) => all.map((part) => part.scrollWidth - part.clientWidth)"
    assert page.locator("html, .equation").evaluate_all(spill) == [0, 0, 0]
    assert set(table) < set(page.locator("#colour option").all_inner_texts())
    bars = page.locator(".axis").first.locator(".bar:visible")
    expect(bars).to_have_count(8)
    page.locator(".axis summary", has_text="22 more").first.press("Enter")
    expect(bars).to_have_count(30)
    expect(bars.locator(".down")).to_have_count(29)


@pytest.fixture(scope="module")
def carded(tmp_path_factory):
    """Most rows are above age's threshold, so its median would meet it. Some ages are empty."""
    X, _, rng = outcomes.patients(800)
    y = 2 * (X.age > 45) - 1.5 * X.treated + 2 * (X.years > 1.5) + rng.logistic(size=800) > 2
    X["age"] = X.age.mask(rng.random(800) < 0.1)
    model, path = (
        symbed.FormulaClassifier(style="points", random_state=0),
        tmp_path_factory.mktemp("card") / "report.html",
    )
    return (
        symbed.report(
            model,
            X,
            y.map({True: "ill", False: "well"}).rename("state"),
            path=path,
            folds=2,
            resamples=0,
        ),
        path,
        X,
    )


def test_an_empty_cell_meets_no_threshold_of_a_card(carded):
    model, X = carded[0].estimator, carded[2]
    for name in ("age", "years"):
        is_threshold = [f.columns == (name,) and ">" in str(f) for f in model.formulas_]
        assert (
            any(is_threshold)
            and not model.transform(X.assign(**{name: np.nan}))[:, is_threshold].any()
        )


def test_the_card_adds_up_its_points_also_after_going_back(show, carded):
    page = show(carded[1], 390)
    expect(page.locator("#card")).to_contain_text(
        re.compile(r'probability that state is "well".*Is age above 4\d\?', re.S)
    )
    (box := page.locator(".card input").first).tap()
    total = box.get_attribute("value")
    assert page.locator(".reached").get_attribute("data-total") == total != "0"
    page.goto("about:blank")
    page.go_back()
    expect(box).to_be_checked()
    expect(page.locator(".reached")).to_have_attribute("data-total", total)
    unfold(page).select_option("#model", index=0)
    expect(page.locator(".card input")).to_have_count(1)
    assert page.locator("#plot-ours").count() == 0


def test_a_card_cannot_have_a_cell_both_empty_and_above_a_threshold(show, tmp_path):
    X, _, rng = outcomes.patients(1500)
    X["age"] = X.age.mask(rng.random(1500) < 0.2)
    y = 2 * (X.age > 55) + 3 * X.age.isna() - 1.5 * X.treated + rng.logistic(size=1500) > 1
    model = symbed.FormulaClassifier(style="points", random_state=0)
    symbed.report(model, X, y.rename("ill"), path=tmp_path / "r.html", folds=0, resamples=0)
    page = show(tmp_path / "r.html")
    empty, above, other = (
        page.get_by_label(question).first for question in ("age empty", "age above", "treated")
    )
    for box in (other, empty, above):
        box.check()
    assert [box.is_checked() for box in (other, empty, above)] == [True, False, True]


def test_a_picked_row_is_set_against_its_cluster_and_the_next_likeliest(show, tmp_path):
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1, 2], [90, 60, 30])
    centres = np.array([[10, 10, 10], [10, 0, 10], [0, 10, 20]])
    X = pd.DataFrame(centres[kinds] + rng.normal(size=(180, 3)) / 9, columns=list("abc"))
    model = symbed.FormulaClusters(n_clusters=3, random_state=0).fit(X)
    symbed.report(model, X, path=tmp_path / "r.html", folds=0)
    page = show(tmp_path / "r.html")
    page.fill("#find input", "100")
    page.press("#find input", "Enter")
    rival = np.argsort(model.predict_proba(X)[99])[-2]
    expect(page.locator("#row-groups")).to_contain_text(f"Next likeliest, {rival}")
    expect(page.locator("#row-reasons")).to_contain_text("low b")
    cells = page.locator("#row-values tr", has_text="b").locator("td").all_inner_texts()
    assert np.allclose(list(map(float, cells[1:])), [0, 10], atol=0.1)


def test_the_table_for_a_paper_names_each_reference_level(show, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ward": rng.choice(["east", "north", "west"], 900, p=[0.2, 0.5, 0.3])})
    y = X.ward.map({"east": 2, "north": 0, "west": -2}) + rng.logistic(size=900) > 0
    model = symbed.FormulaClassifier(random_state=0)
    symbed.report(model, X, y.rename("ill"), path=tmp_path / "r.html", folds=0, resamples=0)
    rows = unfold(show(tmp_path / "r.html")).locator("#ratios tr")
    expect(rows.nth(1)).to_have_text(re.compile(r'north"?1reference'))
    expect(rows).to_have_count(4)


def test_a_cut_off_has_the_counts_of_the_printed_card(show, carded):
    page, (assessment, _, X) = show(carded[1]), carded
    points = page.locator(".card input").evaluate_all("(all) => all.map((box) => +box.value)")
    totals = assessment.estimator.transform(X) @ points
    is_well = (assessment.predictions["actual"] == "well").sort_index().to_numpy()
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight", "End"):
        page.press("#cut", key)
        is_called = totals >= int(page.locator("[data-cut=name]").inner_text().split()[3])
        cells = page.locator("#cutoff table").first.locator("td").all_inner_texts()
        assert list(map(int, cells)) == [
            (really & called).sum()
            for really in (is_well, ~is_well)
            for called in (is_called, ~is_called)
        ]
    unfold(page).select_option("#model", index=0)
    for part in ("#cutoff", ".headline", "#answer .verdict"):
        expect(page.locator(part)).to_be_hidden()


def test_a_cut_off_of_a_half_is_the_confusion_table(show, small, tmp_path):
    y, path = small["a"] + small["b"] ** 3 > 0, tmp_path / "report.html"
    rows = symbed.report(
        quick("FormulaClassifier"), small, y, path=path, folds=2, resamples=0
    ).predictions
    table, page = pd.crosstab(rows["actual"], rows["predicted"]).to_numpy(), show(path)
    assert list(map(int, page.locator("#cutoff td").all_inner_texts())) == list(table.ravel()[::-1])
    expect(page.locator("[data-cut=sensitivity]")).to_have_text(
        f"{table[1, 1] / table[1].sum():.0%}"
    )
    assert "chance_" in copied(page, "SQL")


def test_the_reasons_for_one_of_many_classes_add_up_to_its_lead(wine):
    model = quick("FormulaClassifier").fit(wine, load_wine().target)
    ranked = np.sort(np.log(model.predict_proba(wine)), axis=1)
    assert margin_contributions(model._fitted, Table(wine))[1].sum(axis=1) == pytest.approx(
        ranked[:, -1] - ranked[:, -2]
    )


def test_an_interaction_has_a_panel_for_each_level_and_prints_whole(show, tmp_path):
    X, _, rng = outcomes.patients(300)
    y, path = (
        X.age * np.where(X.ward == "c", 0.1, -0.1) + rng.normal(size=300),
        tmp_path / "report.html",
    )
    symbed.report(['age*(ward == "c")', "age"], X, y, path=path, folds=2)
    page = show(path, 700)
    assert sorted(page.locator(".interaction figcaption").all_inner_texts()) == [
        f"ward is {n}" for n in "abc"
    ]
    page.emulate_media(media="print")
    assert page.locator(".copy button:visible, #find:visible").count() == 0
    edges = "(all) => all.map((part) => part.getBoundingClientRect().right)"
    assert max(page.locator("canvas, svg, table").evaluate_all(edges)) <= 700


@pytest.mark.parametrize(
    ("model", "target", "part"),
    [
        (quick("FormulaEmbedding", n_components=1), None, "#plot-ours canvas"),
        (quick("FormulaEmbedding", n_components=3), None, "#across"),
        (quick("FormulaRegressor"), lambda X: X["a"] * X["b"], "#plot-heldout canvas"),
        (quick("FormulaRegressor"), lambda X: X.index % 2 * 1.5, "text=Nothing was found"),
        (quick("FormulaClassifier"), lambda X: X["a"] > 0, "#cut"),
        (quick("ZSet"), lambda X: X["a"], "#plot-ours canvas"),
    ],
    ids=["strip", "three axes", "numbers", "noise", "classes", "zset"],
)
def test_each_kind_of_model_has_its_picture(show, small, tmp_path, model, target, part):
    path = tmp_path / "report.html"
    symbed.report(model, small, target and target(small), path=path, folds=2, resamples=0)
    expect(show(path).locator(part).first).to_be_visible()


def test_a_large_table_is_sampled_and_says_so(show, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 60))).add_prefix("c")
    symbed.report(["c0", "c1*c2"], table, path=(path := tmp_path / "report.html"), folds=0)
    assert path.stat().st_size < 5e6
    expect((page := show(path)).locator("#picture")).to_contain_text("of the 30,000 rows is shown")
    assert set(table) < set(page.locator("#colour option").all_inner_texts())
    page.fill(
        "#find input",
        next(str(n) for n in range(1, 99) if f"row {n}" not in data_of(page)["titles"]),
    )
    page.press("#find input", "Enter")
    expect(page.locator("#found")).to_contain_text("not in this page's sample")


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, names = X.rename(columns={"proline": HOSTILE}), y.map({0: "<i>red", 1: "rosé", 2: "white"})
    path = tmp_path_factory.mktemp("clusters") / "report.html"
    model = symbed.FormulaClusters(max_parts=9, random_state=0).fit(X, clusters=names)
    symbed.report(model, X, label=y, path=path, folds=1)
    return model, path, X


def test_clusters_lead_and_colour_the_map(show, clustered):
    model, page = clustered[0], show(clustered[1])
    assert page.locator("h2").all_inner_texts()[:2] == ["The clusters", "The map"]
    cells = page.locator("table.clusters tr").nth(1).locator("th, td").all_inner_texts()
    assert cells[:2] == ["● <i>red", str(model.clusters_["n_rows"][0])] and HOSTILE in cells[3]
    expect(page.locator("#legend")).to_have_text("● <i>red● rosé● white")
    page.select_option("#colour", label="target")
    expect(page.locator("#legend")).to_have_text("● 0● 1● 2")
    expect(page.locator("#main-formulas")).to_contain_text("score of <i>red")
    assert page.locator("#meaning, #making svg").count() == 0
    assert page.locator("#dots circle").count() % 3 == 0 < page.locator("#dots circle").count()
    assert data_of(page)["notes"][0].startswith(
        "{cluster}: {column}".format(**model.markers_.iloc[0])
    )
    assert page.locator("b", has_text="x").count() == page.locator("i", has_text="red").count() == 0


def test_a_row_shows_its_cluster_its_probability_and_its_markers(show, clustered):
    (model, _, X), page = clustered, unfold(show(clustered[1]))
    probabilities = model.predict_proba(X).max(axis=1)
    page.locator("#notable button").first.click()
    expect(page.locator("#row h3")).to_have_text(f"row {probabilities.argmin() + 1}")
    cluster = model.predict(X)[probabilities.argmin()]
    assert page.locator("#row-facts td").all_inner_texts()[:2] == [
        cluster,
        f"{probabilities.min():.0%}",
    ]
    row, markers = (
        X.iloc[probabilities.argmin()],
        model.markers_.query("cluster == @cluster")["column"],
    )
    sided = {f"{'low' if row[name] < X[name].mean() else 'high'} {name}" for name in markers}
    reasons = page.locator("#row-reasons span[title]").all_inner_texts()
    assert reasons and set(reasons) <= sided


def test_each_smaller_cluster_map_is_selected_by_its_option(show, clustered):
    model, page = clustered[0], unfold(show(clustered[1]))
    assert page.locator("#model option").count() == len(model.front_) > 1
    for place in range(len(model.front_)):
        page.select_option("#model", index=place)
        flag, size = page.locator("#point-option").inner_text().split()
        page.locator("#size [data-key=text]").click()
        expect(page.locator("#size .copy [role=status]")).to_contain_text("Copied")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert (flag, copied) == (
            "--total-nodes",
            model.choose(total_nodes=int(size)).export("text"),
        )


def test_one_cluster_has_a_map_and_no_markers(show, tmp_path):
    noise, path = np.random.default_rng(0).normal(size=(100, 4)), tmp_path / "report.html"
    model = symbed.FormulaClusters(n_components=1, max_parts=4, random_state=0)
    symbed.report(model, noise, path=path, folds=0)
    page = show(path)
    expect(page.locator("#answer")).to_contain_text("they are one cluster")
    assert page.locator("#clusters, #notable").count() == 0
    page.locator("#plot-ours").press("ArrowRight")
    expect(page.locator("#row-facts")).to_contain_text("z1")


def test_a_notebook_shows_the_scores_of_clusters_and_not_their_parts(clustered):
    html = clustered[0]._repr_html_()
    assert html.count('class="equation"') == 3 and "9 parts" in html and HOSTILE not in html


def test_no_identifier_or_unused_column_is_in_the_page_or_the_model(tmp_path):
    rng, page, saved = np.random.default_rng(0), tmp_path / "report.html", tmp_path / "model.json"
    X = pd.DataFrame({"age": rng.normal(50, 9, 300), "hiv": rng.choice(["NEG-x", "POS-x"], 300)})
    X["email"], X["salary"] = [f"p{n}@example.org" for n in range(300)], rng.uniform(7e7, 8e7, 300)
    X.loc[5, "hiv"] = "one of a kind"
    y = X["age"] + rng.normal(size=300)
    result = symbed.report(quick("FormulaRegressor"), X, y, path=page, folds=2, resamples=0)
    assert len(result.scores)
    result.estimator.save(saved)
    secrets = "example.org", "POS-x", "one of a kind", f"{X['salary'][0]:.0f}"
    assert not any(secret in page.read_text() for secret in secrets)
    assert "one of a kind" not in saved.read_text()
    assert "No column has clearly drifted" in symbed.validate(symbed.load(saved), X, y).verdict
    symbed.report(result, path=page, keep=["email", "hiv", "salary"])
    assert all(secret in page.read_text() for secret in secrets)
    with pytest.raises(symbed.SymbedError, match="Did you mean"):
        symbed.report(result, path=page, keep=["emial"])


@pytest.mark.parametrize("turn", range(4))
def test_a_loop_by_touch_selects_whichever_way_it_starts(show, written, turn):
    page = show(written[1], 390)
    (canvas := page.locator("#plot-ours canvas")).scroll_into_view_if_needed()
    box, screen = canvas.bounding_box(), page.context.new_cdp_session(page)
    for step, angle in enumerate(np.linspace(0, 2 * np.pi, 17) + turn * np.pi / 2):
        finger = {
            "x": box["x"] + 200 + 90 * np.cos(angle),
            "y": box["y"] + 150 + 90 * np.sin(angle),
        }
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#contrast h3")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("#contrast")).to_be_hidden()


def test_focus_stays_clear_of_the_row_panel(show, priced):
    page = unfold(show(priced[1]))
    page.locator("#notable button").first.press("Enter")
    overlaps = []
    for _ in range(15):
        page.keyboard.press("Tab")
        if (focused := page.locator("main :focus")).count():
            box, panel = focused.bounding_box(), page.locator("#row").bounding_box()
            overlaps.append(box["y"] + box["height"] - panel["y"])
    assert len(overlaps) >= 10 and max(overlaps) <= 1


def test_print_holds_every_bar_and_table_and_the_picked_row(show, priced, clustered):
    for path in (priced[1], clustered[1]):
        page = show(path)
        page.locator("#plot-ours").press("ArrowRight")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        parts = page.locator("main :is(.bar, table, #row, #making pre):not(#size *, #contrast *)")
        assert parts.count() > 5 and all(part.is_visible() for part in parts.all())


def test_a_page_leads_with_figures_and_then_effects_with_their_terms(show, tmp_path):
    rng, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=1100)
    y = 50 + 20 * np.exp(-(((days.dayofyear - 200) / 40) ** 2)) + 9 * (days.weekday == 5)
    X, y = pd.DataFrame({"day": days}), pd.Series(y + rng.normal(size=1100), name="sales")
    model, path = symbed.FormulaRegressor(random_state=0), tmp_path / "report.html"
    symbed.report(model, X, y, path=path, folds=2, resamples=0)
    page = show(path)
    expect(page.locator(".headline b").first).to_have_text(re.compile(r"0\.9\d\d"))
    expect(page.locator("section").nth(1)).to_have_id("meaning")
    expect(page.locator(".effect").first).to_contain_text(
        re.compile(r"peak of .* \(Jul.*interp", re.S)
    )
    expect(page.locator("#main-formulas")).not_to_contain_text("z1")
