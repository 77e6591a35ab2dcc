"""How much room a text needs in a picture, where no browser wraps it."""

import re
import unicodedata

_NARROW, _WIDE = frozenset("fijlrtI .,:;'!|()[]"), frozenset("mwMW@%…")


def width_of(text: str, size: float) -> float:
    """In pixels at this font size. It errs on the wide side, since the reader's font is not known."""
    return size * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if letter in _WIDE or unicodedata.east_asian_width(letter) in "WF":
        return 1
    return 0.38 if letter in _NARROW else 0.73 if letter.isupper() else 0.63


def wrapped(text: str, size: float, room: float) -> list[str]:
    """The whole text, in lines. Names often have no spaces, so they may also break after an underscore."""
    lines = [""]
    for word in re.findall(r"[^ _]+[ _]*|[ _]+", " ".join(text.split())):
        is_overlong = width_of(word.rstrip(), size) > room
        for piece in word if is_overlong else [word]:
            if lines[-1] and width_of((lines[-1] + piece).rstrip(), size) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]
