"""The error that users can act on."""


class InputError(ValueError):
    """A file, post or checkpoint that cannot be used. The message names it and the cause."""
