"""The templates of the pages. Users' text is escaped wherever it stands."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from symbed.explain.labels import without_backticks
from symbed.formula.number_words import amount_text, probability_text
from symbed.model.atomic import atomic_write
from symbed.page.values import short
from symbed.version import __version__


def _breakable(name: str) -> Markup:
    """A long name may then be wrapped after an underscore, and not inside a word."""
    return Markup("_<wbr>").join(name.split("_"))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("symbed.page", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters.update(
    short=short,
    breakable=_breakable,
    percent="{:.0%}".format,
    thousands="{:,}".format,
    probability=probability_text,
    amount=amount_text,
    unquoted=without_backticks,
)
_TEMPLATES.globals.update(short=short, version=__version__)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


def compile_all() -> None:
    for name in _TEMPLATES.list_templates(["html", "js", "css"]):
        _TEMPLATES.get_template(name)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def write(template: str, path: Path, **values: Any) -> None:
    text = render(template, **values)
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8")
