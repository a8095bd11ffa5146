"""Sharing a checkpoint: the upload, its model card, and the file by which the Auto classes find this package."""
