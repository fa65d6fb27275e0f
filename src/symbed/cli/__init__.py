"""The command line: `app` joins the commands, which have a file each.

A command imports the library only when it runs, so that `--help` answers at once. Results go to
standard output; progress and notes go to standard error, through the `symbed` logger.
"""
