"""The errors that users can act on."""


class InputError(ValueError):
    """A file, post or checkpoint that cannot be used. The message names it and the cause."""


class ModelError(InputError, OSError):
    """A pretrained model that cannot be fetched or loaded, which is no fault of the post at hand."""
