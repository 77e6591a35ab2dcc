"""Comparing and listing the names that users write."""

import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    """The name without case, spaces and punctuation."""
    letters = unicodedata.normalize("NFC", name).casefold()
    return "".join(filter(str.isalnum, letters)) or letters


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known)}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known name is close."""
    match = nearest(name, known)
    return f" Did you mean '{match}'?" if match else ""


def listed(names: Iterable[str], most: int = 8, last: str = "and") -> str:
    """'a, b and c', cut short when the list is long."""
    items = list(names)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {last} {items[-1]}"
