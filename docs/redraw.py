"""Runs the manual's examples, and puts what they print and draw into its pages.

    python docs/redraw.py [PAGE ...]

A `text` block that directly follows an example is its output. A picture `pictures/NAME.png` is a
file that an example saves, and `pictures/FOLDER-report.png` is the top of `FOLDER/report.html`.
"""

import contextlib
import io
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from symbed.cli.app import main as command_line

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
EXAMPLE = re.compile(
    r"(?P<example>^```(?P<language>sh|python)\n(?P<code>.*?)^```\n)"
    r"(?P<output>\n```text\n.*?^```\n)?",
    re.MULTILINE | re.DOTALL,
)
# These take hours, or need a cluster or a GPU. The tests run them at a tiny size.
TOO_HEAVY = re.compile(r"reproduce|tcp://|cuda")


def commands_in(code):
    lines = re.findall(r"^symbed (.*)", code.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if not TOO_HEAVY.search(line)]


def has_examples(page):
    examples = EXAMPLE.finditer(page.read_text("utf-8"))
    return any(match["language"] == "python" or commands_in(match["code"]) for match in examples)


def run_command(arguments):
    try:
        command_line(arguments)
    except SystemExit as ending:
        if ending.code:
            raise RuntimeError(f"symbed {shlex.join(arguments)} failed.") from ending


def run_page(page):
    """Runs the examples in the working folder. Gives the page's new text, and their variables."""
    variables = {}

    def with_output(match):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if match["language"] == "python":
                exec(match["code"], variables)
            else:
                for arguments in commands_in(match["code"]):
                    run_command(arguments)
        plt.close("all")
        if not match["output"]:
            return match["example"]
        lines = [line.rstrip() for line in printed.getvalue().rstrip().splitlines()]
        return "\n".join([match["example"], "```text", *lines, "```\n"])

    plt.switch_backend("agg")
    with pd.option_context("display.width", 100, "display.max_columns", None):
        return EXAMPLE.sub(with_output, page.read_text("utf-8")), variables


def picture_sources(page):
    """For each picture on a page, the file that its examples write."""
    names = re.findall(r"pictures/([\w-]+\.png)", page.read_text("utf-8"))
    return {name: Path(name.replace("-report.png", "/report.html")) for name in names}


def photograph(report, picture):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 900, "height": 900})
        tab.goto(report.resolve().as_uri(), wait_until="networkidle")
        tab.screenshot(path=picture)


def redraw(page, demo_folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for table in demo_folder.glob("*.csv"):
            shutil.copy(table, scratch)
        text, _ = run_page(page)
        page.write_text(text, "utf-8")
        for name, source in picture_sources(page).items():
            draw = photograph if source.suffix == ".html" else shutil.copy
            draw(source, DOCS / "pictures" / name)


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]] or PAGES
    with tempfile.TemporaryDirectory() as demo:
        run_command(["demo", "--out", demo])
        for page in filter(has_examples, pages):
            redraw(page, Path(demo))
