"""Every error that derive raises on purpose."""


class DeriveError(Exception):
    """The base of all our errors. The message is written for the user."""


class InputError(DeriveError, ValueError):
    """The input is malformed, ambiguous or impossible."""


class Unsupported(DeriveError):
    """The input makes sense, but we cannot answer it with confidence."""


class VerificationError(DeriveError):
    """A result disagreed with the independent check, so it is withheld."""
