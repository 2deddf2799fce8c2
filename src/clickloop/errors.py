"""Expected failures. Each message names the thing, the cause and the way out."""


class ClickloopError(Exception):
    exit_code = 1


class BadInput(ClickloopError):
    """A file, setting or argument cannot be understood."""

    exit_code = 2


class Unavailable(ClickloopError):
    """A database, source or disk did not answer. Trying again may work."""

    exit_code = 2


class Undelivered(Unavailable):
    """The search engine or the webhook has yet to take a release."""

    exit_code = 1


class Refused(ClickloopError):
    """The loop's rules forbid this."""


class Blocked(ClickloopError):
    """A hop's output failed its suite."""


class Waiting(ClickloopError):
    """There is nothing to do yet."""
