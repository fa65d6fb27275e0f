"""Everything that turns a user's table into what a search sees.

- Columns: `kinds` says what each one is (with `identifiers`, `levels` and `answers`), and
  `description` records its range and fill value. `schema` reads any rows by that record.
- The design matrix: `inputs` lays it out, and `training` holds it. `sparse` screens the columns of
  a large sparse one, and `composition` turns parts of a whole into ratios.
- The response: `target` reads numbers and classes, `outcomes` counts and ordered classes, `events`
  and `entries` survival times, and `weights` the weights of the rows.
- Rows: `sampling` and `all_rows` choose them, and `outliers` and `copies` check them.
- Messages: `remarks` and `totals` speak of the training table, `cautions` and `labels` of new rows.
"""
