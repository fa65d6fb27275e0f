"""The multiples of π that a law's constants can snap to, and how each is said."""

from math import pi, sqrt

_MULTIPLES = {
    "π": pi,
    "2π": 2 * pi,
    "3π": 3 * pi,
    "4π": 4 * pi,
    "6π": 6 * pi,
    "8π": 8 * pi,
    "π/2": pi / 2,
    "π/3": pi / 3,
    "π/4": pi / 4,
    "π/8": pi / 8,
    "4π/3": 4 * pi / 3,
    "π²": pi**2,
    "4π²": 4 * pi**2,
    "√(2π)": sqrt(2 * pi),
}
PI_MULTIPLES = {value: text for text, value in _MULTIPLES.items()}
PI_MULTIPLES |= {1 / value: f"1/({text})".replace("(π)", "π") for text, value in _MULTIPLES.items()}
