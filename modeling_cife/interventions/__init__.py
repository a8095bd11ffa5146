"""The two backdoor adjustments of the paper, on plain tensors."""
