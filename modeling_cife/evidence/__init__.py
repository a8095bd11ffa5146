"""Comparing a title with what a video shows and says."""
