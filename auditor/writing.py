"""Three ways to put bytes in a file. Each raises OSError."""

import errno
import os
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Put a new file at the path in one step. If it replaces one, it gets that one's permissions."""
    import shutil
    import tempfile

    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "this is not a regular file")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".audit-") as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)


def write_in_place(path: Path, content: bytes) -> None:
    """Change a file's content and nothing else: its links, owner and mode stay. On failure, its content does too."""
    with path.open("r+b", buffering=0) as file:

        def put(data: bytes) -> None:
            file.seek(0)
            while data:
                data = data[file.write(data) :]
            file.truncate()

        before = file.read()
        try:
            put(content)
            os.fsync(file.fileno())
        except BaseException:
            put(before)
            raise


def append(path: Path, content: bytes) -> None:
    """Add to the end of a file, which is made if need be."""
    with path.open("ab") as file:
        file.write(content)
