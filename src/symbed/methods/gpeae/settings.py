"""The decoder's training, from the thesis's table 4.3. `evolution.thesis` has the search's."""

EPOCHS, BATCH_SIZE, LEARNING_RATE = 100, 200, 0.001
# Past this, a squared gradient overflows float32.
LARGEST_INPUT = 1e9
