"""How long work says where it stands."""

from collections.abc import Callable

# Takes the share of the work that is done, and a few words on where it stands.
Progress = Callable[[float, str], None]


def quiet(share: float, words: str) -> None:
    """The progress that shows nothing."""
