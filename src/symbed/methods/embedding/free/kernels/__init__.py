"""The embedding's loss and descent (`neighbours`), and its choice of terms (`refill`)."""
