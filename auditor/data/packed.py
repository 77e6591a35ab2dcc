"""Compressed tables. A small file may hold a huge one, so what comes out of it is bounded."""

import bz2
import gzip
import inspect
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from auditor.errors import CannotFit
from auditor.files import shown
from auditor.names import listed

BYTES_REGARDLESS = 200_000_000
_TIMES_THE_FILE = 100
_SPREADSHEET_PARTS = {"[Content_Types].xml", "mimetype"}


def _zstandard(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


_STREAMS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _zstandard,
}


def unpacked(path: Path, member: str | None = None) -> tuple[PurePath, Path | BytesIO]:
    """The name and the content of the table in a compressed file. Any other file is itself."""
    if path.is_dir():
        return path, path
    limit = max(BYTES_REGARDLESS, _TIMES_THE_FILE * path.stat().st_size)
    with _opened(path, member, limit) as (name, stream):
        if stream is None:
            return path, path
        content = stream.read(limit + 1)
    _require_within(len(content), limit, path)
    if zipfile.is_zipfile(inner := BytesIO(content)):
        _require_within(sum(each.file_size for each in zipfile.ZipFile(inner).infolist()), limit, path)
    return name, BytesIO(content)


def unpacking(read: Callable[..., Any]) -> Callable[..., Any]:
    """One of pandas' readers, which takes a path or a path and a member, and is left nothing to decompress."""

    def bounded(file: Path | tuple[Path, str], **options: Any) -> Any:
        name, content = unpacked(*file) if isinstance(file, tuple) else unpacked(file)
        if isinstance(content, BytesIO):
            options.pop("compression", None)
            options.pop("memory_map", None)
            if read.__name__ == "read_sas":
                options.setdefault("format", "xport" if name.suffix.lower() == ".xpt" else "sas7bdat")
        elif "compression" in inspect.signature(read).parameters:
            options["compression"] = None
        return read(content, **options, **(quiet_options(content) if read.__name__ == "read_excel" else {}))

    return bounded


def quiet_options(content: Path | BytesIO) -> dict[str, Any]:
    """For `read_excel`. Its reader of the older format would print warnings into the audit's own output."""
    with content.open("rb") if isinstance(content, Path) else BytesIO(content.getvalue()) as file:
        return {"engine_kwargs": {"logfile": StringIO()}} if file.read(4) == b"\xd0\xcf\x11\xe0" else {}


@contextmanager
def _opened(path: Path, member: str | None, limit: int) -> Iterator[tuple[PurePath, Any]]:
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            if _SPREADSHEET_PARTS.isdisjoint(archive.namelist()):
                name = _chosen(archive.namelist(), member, path)
                yield PurePosixPath(name), archive.open(name)
            else:
                _require_within(sum(each.file_size for each in archive.infolist()), limit, path)
                yield path, None
    elif ".tar" in path.suffixes[-2:]:
        with tarfile.open(path) as bundle:
            # Listing each further member unpacks the one before it.
            for each in bundle:
                _require_within(each.offset_data + each.size, limit, path)
            name = _chosen([each.name for each in bundle if each.isfile()], member, path)
            yield PurePosixPath(name), bundle.extractfile(name)
    elif opener := next((opener for magic, opener in _STREAMS.items() if start.startswith(magic)), None):
        with opener(path) as stream:
            yield path.with_suffix(""), stream
    else:
        yield path, None


def _chosen(names: list[str], member: str | None, path: Path) -> str:
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if member is not None:
        files = [member] if member in files else [name for name in files if PurePosixPath(name).name == member]
    if len(files) != 1:
        held = f"holds {listed(files)}" if files else f"does not hold {member or 'a table'}"
        raise CannotFit(f"this archive {held}. Unpack the table, and give it with --data.", shown(path))
    return files[0]


def _require_within(size: int, limit: int, path: Path) -> None:
    if size > limit:
        message = f"this file unpacks to more than {limit // 10**6:,} MB. Unpack it, or save it as Parquet."
        raise CannotFit(message, shown(path))
