"""The ticks and the title of an effect's axis."""

import numpy as np
import pytest

from symbed.explain.responses import Response
from symbed.explain.subjects import ticks_of, title_of

TREND = 'days(sold on, "2020-03-15")'


def response(subject, low, high):
    return Response(subject, np.linspace(low, high, 41).tolist(), None, None, None)


@pytest.mark.parametrize(
    ("high", "expected"),
    [
        (1100, [(292, "2021"), (657, "2022"), (1022, "2023")]),
        (80, [(17, "2020-04"), (47, "2020-05"), (78, "2020-06")]),
        (5, [(0, "2020-03-15"), (2, "2020-03-17"), (4, "2020-03-19")]),
    ],
)
def test_a_trend_is_marked_at_the_starts_of_years_months_or_days(high, expected):
    assert ticks_of(response(TREND, 0, high)) == expected
    assert title_of(response(TREND, 0, high)) == "sold on"


def test_long_numbers_get_fewer_ticks():
    assert [text for _, text in ticks_of(response("km", 9.5, 20.5))] == (
        ["10", "12", "14", "16", "18", "20"]
    )
    assert [text for _, text in ticks_of(response("km", 9500, 20_500))] == (
        ["10,000", "14,000", "18,000"]
    )
