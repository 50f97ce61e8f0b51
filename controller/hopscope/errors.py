"""What hopscope raises and warns."""

from collections.abc import Iterator
from contextlib import contextmanager


class HopscopeError(Exception):
    """The base of hopscope's own errors."""


class InputError(HopscopeError):
    """A file or an argument is wrong. The message names it, the place in it, and the cause."""


class TargetError(HopscopeError):
    """A switch or the simulator failed."""


class HopscopeWarning(UserWarning):
    """Something that the user should know, and that does not stop the work."""


class IncompleteWarning(HopscopeWarning):
    """An answer is missing something. The message says what, and how to get it."""


@contextmanager
def native_errors() -> Iterator[None]:
    """Turns what the extension module raises into our own errors."""
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(str(error)) from None
    except (OSError, RuntimeError) as error:
        raise TargetError(getattr(error, "strerror", None) or str(error)) from None
