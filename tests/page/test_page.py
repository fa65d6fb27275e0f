"""The report, driven in headless Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from programs import program
from quick import quick
from sklearn.datasets import load_wine

import symbed

HOSTILE = "</script><b>x"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET)


@pytest.fixture
def show(browser):
    """Opens a page, which must ask for nothing and log no error."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def opened(path):
        page = context.new_page()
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
    symbed.report(model, X, label=y, path=path, folds=2, resamples=2)
    return model, path, X


def point_at(page, plot, source, place):
    """Where a point of a figure is on the screen."""
    page.locator(f"#plot-{plot}").scroll_into_view_if_needed()
    script = """([plot, source, place]) => {
        const named = (name) => Bokeh.documents.map((d) => d.get_model_by_name(name)).find(Boolean);
        const view = Bokeh.index.get_one(named(plot)), {x, y} = named(source).data;
        const corner = view.el.getBoundingClientRect(), {x_scale, y_scale} = view.frame;
        return [corner.x + x_scale.compute(x[place]), corner.y + y_scale.compute(y[place])];
    }"""
    page.wait_for_timeout(300)
    return page.evaluate(script, [plot, source, place])


def test_names_are_shown_as_their_characters(show, written):
    page = show(written[1])
    expect(page.locator("#answer .formulas")).to_contain_text(HOSTILE)
    assert page.locator("b", has_text="x").count() == 0


def test_hover_shows_the_row(show, written):
    page = show(written[1])
    # The highest point has no other on top of it. The page shuffles its rows.
    row = written[0].transform(X := written[2])[:, 1].argmax()
    titles = page.evaluate("JSON.parse(document.getElementById('data').textContent).titles")
    page.mouse.move(*point_at(page, "ours", "ours-rows", titles.index(X["id"][row])))
    expect(page.get_by_text(X["id"][row])).to_contain_text(f"{HOSTILE}: {X[HOSTILE][row]:.0f}")


def test_the_colour_can_be_chosen(show, written):
    page = show(written[1])
    expect(page.locator("#legend")).to_have_text("● 0● 1● 2")
    page.select_option("#colour", label=HOSTILE)
    expect(page.locator("#legend .ramp")).to_be_visible()


def test_a_click_on_the_front_shows_that_model(show, written):
    page, smallest = show(written[1]), written[0].front_.iloc[0]
    page.mouse.click(*point_at(page, "front", "front-points", 0))
    expect(page.locator("#point-option")).to_have_text(f"--max-nodes {smallest['max_nodes']}")
    expect(page.locator("#point-formulas")).to_contain_text(smallest["formulas"][0].columns[0])


def test_the_buttons_copy_each_export(show, written):
    page = show(written[1])
    for title, name in (("Python", "python"), ("SQL", "sql"), ("LaTeX", "latex")):
        page.click(f"[data-export={title}]")
        expect(page.locator("#copied")).to_contain_text(title)
        assert page.evaluate("navigator.clipboard.readText()") == written[0].export(name)


@pytest.mark.parametrize(
    ("model", "target", "part"),
    [
        (quick("FormulaEmbedding", n_components=1), None, "#plot-ours canvas"),
        (quick("FormulaEmbedding", n_components=3), None, "#across"),
        (quick("FormulaRegressor"), lambda X: X["a"] * X["b"], "#plot-heldout canvas"),
        (quick("FormulaRegressor"), lambda X: X.index % 2 * 1.5, "text=Nothing was found"),
        (quick("FormulaClassifier"), lambda X: X["a"] > 0, ".confusion"),
        (quick("ZSet"), lambda X: X["a"], "#plot-progress canvas"),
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
    expect(show(path).locator("#picture")).to_contain_text("of the 30,000 rows is shown")
