"""English response scales. Each step lists its wordings, and a questionnaire uses some steps."""

_NEUTRAL = "neutral|undecided|neither|no preference"


def _two_sided(low: str, high: str, strongest: str) -> tuple[str, ...]:
    """`low` and `high` are the two words, and `strongest` the adverbs of the ends."""
    degrees = [strongest, "very|very much", "mostly|moderately|fairly|quite", ""]
    degrees += ["somewhat|tend to", "slightly|mildly|a little"]

    def side(words: str) -> list[str]:
        return [
            f"(?:{degree}) (?:{words})|(?:{words}) (?:{degree})" if degree else words
            for degree in degrees
        ]

    either = f"(?:{low}|{high})"
    return *side(low), f"{_NEUTRAL}|(?:neither )?{either} n?or {either}", *side(high)[::-1]


def _one_sided(word: str) -> tuple[str, ...]:
    """The word may be left out, as in "Not at all" to "Extremely"."""
    degrees = (
        "not at all|not",
        "not very|not so|not too",
        "slightly|a little|a little bit",
        "somewhat",
        "moderately|fairly",
        "",
        "quite|quite a bit",
        "very|very much|a lot",
        "extremely|completely|a great deal",
    )
    steps = [f"(?:{degree})(?: {word})?" if degree else word for degree in degrees]
    return f"{steps[0]}|not {word} at all|un{word}", *steps[1:]


_ENDS = "extremely|completely|totally"
# Patterns for whole answers in lower case, from the lowest step to the highest.
LADDERS = (
    ("no", "maybe", "yes"),
    _two_sided("disagree", "agree", f"strongly|{_ENDS}"),
    _two_sided("dissatisfied|unsatisfied", "satisfied", _ENDS),
    _two_sided("unlikely", "likely", _ENDS),
    _two_sided("unimportant", "important", _ENDS),
    _two_sided("inaccurate", "accurate", _ENDS),
    *map(_one_sided, ("important", "likely", "satisfied")),
    (
        "never",
        "almost never|hardly ever|very rarely",
        "rarely|seldom",
        "occasionally",
        "sometimes|some of the time",
        "about half the time",
        "fairly often",
        "often|frequently",
        "very often|very frequently",
        "usually|most of the time",
        "almost always",
        "always|all of the time|all the time",
    ),
    ("not at all", "several days", "more than half the days", "nearly every day"),
    ("very poor", "poor", "fair", "average", "good", "very good", "excellent"),
)
# For the classes of a target.
GRADES = (
    (
        "none|no|absent|negligible",
        "very (?:low|small|weak)|lowest|minimal|tiny",
        "low|small|mild|minor|slight|light|weak|short|lower",
        "(?:low|lower)[ -](?:medium|middle)|medium[ -]low",
        "medium|med|mid|middle|moderate|intermediate|average|normal",
        "(?:high|upper)[ -](?:medium|middle)|medium[ -]high",
        "high|large|big|severe|major|heavy|strong|long|upper",
        "very (?:high|large|severe|strong)|highest|huge|extreme|critical",
    ),
    (
        "very (?:bad|negative)|terrible",
        "bad|negative|worse",
        "neutral|ok|okay|same",
        "good|positive|better",
        "very (?:good|positive)|great",
    ),
    ("xs", "s", "m", "l", "xl", "xxl"),
    ("l", "m", "h"),
)
NON_ANSWER = (
    r"(?:i )?(?:don'?t|do not) know.*|(?:i )?prefer not to .*|not sure|unsure|can'?t say"
    r"|n/?a|not applicable|does(?:n'?t| not) apply|no (?:answer|opinion|response)"
    r"|refused|declined|skipped|missing|unknown|dk"
)


def as_words(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").replace("’", "'").split()).rstrip(".")
