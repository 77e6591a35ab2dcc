"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

from auditor.errors import AuditError


def write_whole(path: Path, content: bytes, what: str, way_out: str = "") -> None:
    """A file that exists keeps its permissions."""
    try:
        if path.exists() and not path.is_file():
            raise AuditError(f"cannot write {what}: this is not a regular file. {way_out}".strip(), str(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".audit-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content)
            if path.exists():
                shutil.copymode(path, draft)
            os.replace(draft, path)
    except OSError as error:
        raise AuditError(f"cannot write {what}: {error.strerror}. {way_out}".strip(), str(path)) from None
