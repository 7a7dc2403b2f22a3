"""From a path or an open file to the bytes of one table."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from likelier.errors import InputError
from likelier.tables.limits import check_size

type Source = str | os.PathLike[str] | IO[Any]

ZIP = b"PK\x03\x04"
_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_BLOCK = 1 << 22


def read_bytes(source: Source, max_bytes: int) -> bytes:
    """The file's content, unpacked. A workbook, which is itself an archive, is measured and left whole."""
    try:
        return _unpack(_read(source, max_bytes), max_bytes)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _read(source: Source, max_bytes: int) -> bytes:
    if isinstance(source, str) and re.match(r"\w{2,}://", source):
        raise InputError("Likelier reads files, not URLs. Download the file and give its path.")
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        check_size(path.stat().st_size, max_bytes)
        with path.open("rb") as file:
            return _drain(file, max_bytes)
    if not hasattr(source, "read"):
        raise InputError(f"Expected a path or an open file, not a {type(source).__name__}.")
    try:
        return _drain(source, max_bytes)
    except UnicodeDecodeError as error:
        raise InputError(f"The file is not {error.encoding} text. Give its path, or open it with mode 'rb'.") from error


def _drain(file: IO[Any], max_bytes: int) -> bytes:
    content = io.BytesIO()
    while block := file.read(_BLOCK):
        content.write(block.encode() if isinstance(block, str) else block)
        check_size(content.tell(), max_bytes)
    return content.getvalue()


def _unpack(content: bytes, max_bytes: int) -> bytes:
    for magic, packer in _PACKERS.items():
        if content.startswith(magic):
            return _measured(_drain(packer.open(io.BytesIO(content)), max_bytes), max_bytes)
    if not _measured(content, max_bytes).startswith(ZIP):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
    if "[Content_Types].xml" in names:
        return content
    if "content.xml" in names:
        raise InputError("This is an OpenDocument file. Save it as .xlsx or .csv.")
    if len(names) != 1:
        raise InputError(f"The archive holds {len(names)} files. Unpack it and give the one with the table.")
    return _measured(_drain(archive.open(names[0]), max_bytes), max_bytes)


def _measured(content: bytes, max_bytes: int) -> bytes:
    # zipfile never yields more of a member than its stated size, so the sum can be trusted.
    if content.startswith(ZIP):
        check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()), max_bytes)
    return content
