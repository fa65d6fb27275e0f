"""Colours that readers with colour blindness can tell apart."""

# Okabe and Ito's, with grey for black and a darker yellow, and then two of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#666666", "#c9b800"),
    *("#332288", "#882255"),
)
NON_LINEAR = "#f6c667"
