"""The report: one HTML file that needs no network.

`page` fills the `templates`, one for each section, and `validation` does so for `validate`. The
other modules each give a section's *view*: the plain data that its template shows. `meaning` has
what the model says, `views` and `rows` the rows, and `sizes` and `copies` each model with its
exports. The scripts, which share one module, draw the rows on canvases. Plots that need no script
are SVG, from `charts`.

A constant named `_MOST_…` is a limit that keeps the page readable, and under 5 MB, for any table.
"""
