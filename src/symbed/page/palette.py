"""Colours that readers with colour blindness can tell apart."""

# Okabe and Ito's, with grey for black and a darker yellow, and then two of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#666666", "#c9b800"),
    *("#332288", "#882255"),
)
GREY = "#88929c"
# The shading of a non-linear operator in a tree.
NON_LINEAR = "#f6c667"
# Points of matplotlib's viridis, without its palest end.
RAMP = (
    "#440154",
    "#47186A",
    "#472C7B",
    "#424085",
    "#3A528B",
    "#32628D",
    "#2C728E",
    "#26818E",
    "#20908C",
    "#1E9F88",
    "#28AE7F",
    "#3EBC73",
    "#5EC961",
    "#83D34B",
    "#ADDC30",
    "#D7E219",
)
