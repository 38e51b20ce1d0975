"""The one error that users are meant to read."""


class CarlError(Exception):
    """A failure whose message is one sentence that names the cause and, where it can, the remedy."""
