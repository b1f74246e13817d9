"""A checksum at the end of a file, which is checked before any parser sees the bytes.

Damage can make HDF5 hang, and can make compiled code compute something else. Both HDF5 and pickle ignore
what follows their own end.
"""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

_MARK = b"\nergodrift crc32 "
_LENGTH, _BLOCK = len(_MARK) + 8, 2**18


def seal(path: Path) -> None:
    with path.open("r+b") as file:
        file.write(_seal_of(file, os.fstat(file.fileno()).st_size))


def is_intact(path: Path) -> bool | None:
    """None if the file has no seal, as after another program has rewritten it."""
    with path.open("rb") as file:
        size = file.seek(max(0, os.fstat(file.fileno()).st_size - _LENGTH))
        found = file.read()
        return found == _seal_of(file, size) if found.startswith(_MARK) else None


def _seal_of(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    checksum = 0
    for first in range(0, size, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, size - first)), checksum)
    return _MARK + b"%08x" % checksum
