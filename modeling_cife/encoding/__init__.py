"""A case as tensors."""
