"""The report: one HTML file that needs no network.

`page` fills the templates, one for each section. `meaning` gives what the model says, `views` and
`rows` the rows, and `sizes` and `copies` each model with its exports. The scripts, which share one
module, draw the rows on canvases. Plots that need no script are SVG, from `figures` and `charts`.
"""
