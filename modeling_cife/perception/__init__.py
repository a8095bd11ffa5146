"""A file in, timed observations out."""
