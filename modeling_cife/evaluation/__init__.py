"""Scores and pictures of explanations, whichever system wrote them."""
