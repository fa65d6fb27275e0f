"""The command line: `app` joins the commands, which have a file each.

`fit` declares its flags, `columns` loads its table, `choosing` picks its estimator, and `fitting`
runs that and writes the files. `new_rows` reads a table for a saved model, and `applying` streams
it through the model. `screen`, `clusters` and `reliability` lay out what is printed.

A command imports the library only when it runs, so that `--help` answers at once. Results go to
standard output; progress and notes go to standard error, through the `symbed` logger.
"""
