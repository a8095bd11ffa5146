"""Data, dictionaries, the training recipe and metrics."""
