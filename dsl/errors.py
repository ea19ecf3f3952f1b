"""The root of every error that a user can cause."""


class Error(Exception):
    """Bad input or an impossible request. The message is written for the user."""
