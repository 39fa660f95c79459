"""Name the first few of many things in a message."""

from collections.abc import Sequence


def first_few(names: Sequence[object], most: int = 5, separator: str = ", ", *, is_whole: bool = True) -> str:
    """As in `a, b and 3 more`. Unless `names` is the whole list, the rest is not counted."""
    named, rest = separator.join(map(str, names[:most])), len(names) - most
    if rest <= 0:
        return named
    return f"{named} and {rest} more" if is_whole else f"{named} and more"
