"""Writing to a console, a pipe or a file, whatever it can show."""

import os
import sys
from typing import TextIO

from auditor.redaction import redacted
from auditor.render.text import printable

_IN_ASCII = str.maketrans({"→": "->", "←": "<-", "↔": "<->", "²": "2", "ω": "omega", "ρ": "rho", "∞": "inf"})


def wants_colour() -> bool:
    """Whether standard output should be coloured."""
    return not os.environ.get("NO_COLOR") and (bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty())


def write(text: str, end: str = "\n", *, is_for_people: bool = True) -> None:
    """To standard output. What a program will read is UTF-8, whatever the console is."""
    _send(text + end, sys.stdout, None if is_for_people else "utf-8")


def tell(text: str) -> None:
    """To standard error."""
    _send("".join(f"{printable(line)}\n" for line in redacted(text).split("\n")), sys.stderr, None)


def _send(text: str, stream: TextIO, encoding: str | None) -> None:
    encoding = encoding or stream.encoding or "ascii"
    if not "→".encode(encoding, "ignore"):
        text = text.translate(_IN_ASCII)
    try:
        stream.flush()
        stream.buffer.write(text.encode(encoding, "backslashreplace"))
        stream.buffer.flush()
    except BrokenPipeError:
        # The reader has gone. The audit still finishes, and its exit code still counts.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
