"""Lets the Auto classes load this checkpoint with `trust_remote_code=True`. It needs the `modeling-cife` package."""

from modeling_cife import CifeConfig, CifeForExplanationGeneration, CifeProcessor

__all__ = ["CifeConfig", "CifeForExplanationGeneration", "CifeProcessor"]
