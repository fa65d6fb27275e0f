"""Tables in and out: `read` and `write` handle files, and `training` makes a search's input."""
