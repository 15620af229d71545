"""Errors whose message is meant for the user: the cause, then the remedy."""


class TrialtoolError(Exception):
    """Shown as it is, never as a traceback."""


class InputError(TrialtoolError, ValueError):
    """The data, the plan or a file cannot be used."""


class ModelError(TrialtoolError):
    """A model cannot be fitted or trusted. The observed-data analysis still stands."""


class Cancelled(Exception):
    """The user stopped the job."""
