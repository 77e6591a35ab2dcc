"""The errors that users see."""

from auditor.lines import CellLine, line_text
from auditor.redaction import redacted, shortened

_LONGEST_EXCERPT = 300


class AuditError(Exception):
    """Input that cannot be audited. The message gives the place, the cause and the way out.

    `excerpt` is for text that may quote the data: a cell, or a library's own complaint. Only standard error and a
    traceback show it. It is no part of `str(error)`, which goes into results and reports.
    """

    def __init__(self, message: str, file: str | None = None, line: int | None = None, *, excerpt: str = "") -> None:
        self.message = redacted(message)
        self.file = file and redacted(file)
        self.line = line
        self.excerpt = shortened(excerpt, _LONGEST_EXCERPT)
        super().__init__(self.message)
        if self.excerpt:
            self.add_note(self.excerpt)

    def __str__(self) -> str:
        where = place(self.file, self.line)
        return f"{where}: {self.message}" if where else self.message


class CannotFit(AuditError):
    """The numbers cannot be made. The graph's verdict stands without them."""

    def located(self, file: str | None, line: int | None) -> "CannotFit":
        """The same problem at this place, unless it has a place already."""
        return self if self.file else CannotFit(self.message, file, line, excerpt=self.excerpt)


class Collinear(CannotFit):
    """The exposure's effect cannot be told from that of the other terms."""


class Separation(CannotFit):
    """A likelihood has no maximum, since some rows are predicted perfectly."""


class AuditFailed(AssertionError):
    """An audit did not pass. The message has its findings."""


def place(file: str | None, line: int | None) -> str:
    """`file:line`, or as much of it as is known."""
    if isinstance(line, CellLine):
        return f"{file}, {line_text(line)}" if file and not line.is_live else line_text(line)
    if file and line:
        return f"{file}:{line}"
    return file or line_text(line)
