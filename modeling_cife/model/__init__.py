"""The judge, the verdict that is drawn from its findings, and the opening of older checkpoints."""
