"""The decoders' and the pruning's settings. `evolution.thesis` has the search's."""

# The trained decoder, from the thesis's table 4.3.
EPOCHS, BATCH_SIZE, LEARNING_RATE = 100, 200, 0.001
# Past this, a squared gradient overflows float32.
LARGEST_INPUT = 1e9

# The solved decoder: its ReLU units, its components beyond one for each axis, and its rows. Twice
# as many of any give no better encoders, and half as many units give worse ones.
UNITS, COMPONENTS, FITNESS_ROWS = 24, 14, 1000
RIDGE = 1.0
# A row's components are averaged over this many rows, or a tenth of a small table.
NEIGHBOURS = 10

# Formulas are standardised, and the decoders that are saved are fitted, on this many rows.
DECODER_ROWS = 5000
# The one network of a solved search. With 100 epochs, it trails the ridge regression.
FINAL_EPOCHS = 400
# The penalty for each input or function, in units of the loss, and its ratio between two passes.
FIRST_PENALTY, PENALTY_GROWTH = 2e-5, 1.6
# The default model is the smallest whose R² is within this of the best.
SCORE_SLACK = 0.005
