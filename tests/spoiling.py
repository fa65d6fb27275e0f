"""Random valid texts of the whole language, and small changes that may spoil them."""

import json
import re

from symbed.formula.operators import COMPARISONS, FUNCTIONS, INFIX
from symbed.formula.statistics import STATISTICS

# In the order of the wine table. `site` is a category.
COLUMNS = ["alcohol", "ash", "magnesium", "hue", "`od280/od315_of_diluted_wines`", "proline"]
NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "-0.3", "7.", ".25", "1e-7", "2.5e20"]
EXTREMES = ["-0", "1e308", "-1e308", "5e-324", "1e999", "9" * 18, "9" * 400]
LEVELS = [json.dumps(level) for level in ("north", "south", "", "true", "2", 'a "b"\\\n', "温度")]
ODD_LEVELS = ['"\\ud800"', '"\\u0000"', '"\\q"', '" north"']
LABELS = [*LEVELS, "0", "1", "-2", "1.5", "true", "false"]
NAMES = [*COLUMNS, "site", "x", "i", "prev", "z1", "z2", "z9", "`z1`", "``", "floor", "chances"]
SCRAPS = [
    *'+-*/^(),[]`"\\.=: \n0a',
    *("..", "==", "1e999", "mean(", " for x in ", "prev", "hue", "ash", "max(", "z1 = ", "z2", "²"),
    *("<", ">=", "?", "missing(", "lookup(", '"a": 1', "floor ", "chances = softmax", "mean(["),
    *("fill ", "prediction = ", "argmax(", '"a"', "true", "9" * 400, "\ud800"),
]
_MEMBERS = ["{0}", "-{0}", "{1} - {0}", "({0} - {1})/{2}", "-(log({0}) - {1})/{2}"]
_TOKEN = re.compile(r'`[^`]*`|"(?:[^"\\]|\\.)*"|\d+\.?\d*(?:e-?\d+)?|\w+|\.\.|[=<>]=|\S')
# A token is most often swapped for another of its kind, which leaves the text nearly valid.
_KINDS = [
    (r"\d.*|\?", [*NUMBERS, *EXTREMES, *EXTREMES, "?"]),
    (r'".*', [*LABELS, *ODD_LEVELS]),
    (r"[-+*/^<>]=?", [*INFIX, *COMPARISONS]),
    ("|".join([*FUNCTIONS, *STATISTICS]), [*FUNCTIONS, *STATISTICS, "missing", "lookup"]),
    (r"[\w`].*", NAMES),
]


def formula(rng, depth=3, numbers=NUMBERS, variables=()):
    """With `variables`, it reads only those, as a prediction or an inner expression does."""

    def part():
        return formula(rng, depth - 1, numbers, variables)

    if depth <= 0 or rng.random() < 0.15:
        if rng.random() < 0.25:
            return rng.choice(numbers)
        return rng.choice(variables) if variables else _column_leaf(rng, numbers)
    name, function = rng.choice(list(FUNCTIONS.items()))
    return rng.choice(
        [
            lambda: f"{part()} + {rng.choice(numbers)}*{part()}",
            lambda: f"{part()} {rng.choice(list(INFIX))} {part()}",
            lambda: f"-({part()})",
            lambda: f"({part()} {rng.choice(list(COMPARISONS))} {rng.choice(numbers)})",
            lambda: f"{name}({', '.join(part() for _ in range(function.arity))})",
        ]
    )()


def _column_leaf(rng, numbers):
    names = sorted(rng.sample(COLUMNS, rng.randint(2, 4)), key=COLUMNS.index)
    weights = [f"{level}: {rng.choice(numbers)}" for level in rng.sample(LEVELS, len(names) - 1)]
    members = [rng.choice(_MEMBERS).format(name, *rng.choices(numbers, k=2)) for name in names]
    inner = rng.choice(["", f"{formula(rng, 1, numbers, ['x', 'i', 'prev'])} for x in "])
    start = f"{rng.choice(list(STATISTICS))}({inner}"
    return rng.choice(
        [
            *names[:2],
            f"(site == {rng.choice(LEVELS)})",
            f"missing({rng.choice([names[0], 'site'])})",
            f"lookup(site, {', '.join(weights)})",
            f"{start}[{', '.join(members)}])",
            f"{start}{names[0]}..{names[-1]})",
        ]
    )


def model_text(rng):
    features = ["z1", "z2", "z3"][: rng.randint(1, 3)]
    lines = [
        f"{rng.choice(['fill', 'floor'])} {rng.choice(COLUMNS)} = {rng.choice(NUMBERS)}"
        for _ in range(rng.randint(0, 3))
    ]
    lines += [f"{name} = {formula(rng, 2)}" for name in features]
    scores = [formula(rng, 2, variables=features) for _ in range(3)]
    labels = rng.choice([rng.sample(LEVELS, 3), ["-2", "0", "1"], ["false", "true"]])
    argmax = f"prediction = argmax({', '.join(map(': '.join, zip(labels, scores, strict=False)))})"
    glms = ["", f"prediction = {scores[0]}", argmax, f"{argmax}\nchances = softmax"]
    return "\n".join([*lines, rng.choice(glms)])


def spoil_text(rng, text):
    """With one token replaced, dropped, or joined by another."""
    if not (tokens := list(_TOKEN.finditer(text))):
        return text
    token, other = rng.choice(tokens), rng.choice(tokens)[0]
    alike = next((others for kind, others in _KINDS if re.fullmatch(kind, token[0])), [token[0]])
    unlike = ["", other, token[0] + other, rng.choice(SCRAPS), rng.choice(SCRAPS) + token[0]]
    new = rng.choice(alike if rng.random() < 0.75 else unlike)
    return text[: token.start()] + new + text[token.end() :]
