"""Importing this does once the work that each process forked in `warm` would start with."""

import accelerate.commands.accelerate_cli  # noqa: F401

import modeling_cife.training.recipe  # noqa: F401
from modeling_cife.evaluation.wordnet import find_wordnet
from modeling_cife.posts.language import is_english

find_wordnet()
is_english("Bridge reopens")
