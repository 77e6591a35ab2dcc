"""The one error that users see."""


class AuditError(Exception):
    """Input that cannot be audited. The message gives the place, the cause and the way out."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        where = place(self.file, self.line)
        return f"{where}: {self.message}" if where else self.message


class CannotFit(AuditError):
    """The numbers cannot be made. The graph's verdict stands without them."""


def place(file: str | None, line: int | None) -> str:
    if file and line:
        return f"{file}:{line}"
    return file or (f"line {line}" if line else "")


class AuditFailed(AssertionError):
    """An audit did not pass. The message has its findings."""
