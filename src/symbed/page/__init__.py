"""The report: one HTML file that needs no network.

`page` fills the template with text and tables. `views` gives the rows that its script draws, into
the empty Bokeh figures from `figures`.
"""
