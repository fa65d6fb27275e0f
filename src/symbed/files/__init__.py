"""Reading and writing files of tables.

A `source.Source` is a table in a file of any format. `opening` picks the format's reader, and the
rows then come in pieces (`piece`), from which `sampling` can draw a sample.

- `delimited` and `sheets` give cells as text. `layout` finds the header among them, `subheaders`
  the units under it and `trailers` the notes at the end. `numerals` and `amounts` read the numbers.
- `parquet`, `surveys` and `annotated` give columns that have types already.
- `transposed` turns a table that has a sample in each column, and `write` writes tables.
"""
