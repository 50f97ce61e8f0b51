"""What hopscope raises and warns."""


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
