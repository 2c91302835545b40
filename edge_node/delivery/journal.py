"""An append-only file of checksummed records, which outlives a power cut, a full disk and bad sectors.

A record is a marker, its body's length and CRC-32, and the body. After damage, reading resumes at the next
marker whose checksum holds, so damage costs only the records that it touches.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

MARKER = b"\xc1LM\xc1"
HEADER = struct.Struct("<4sII")


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.unwritten = bytearray()  # what the disk has yet to take; it can be read all the same
        self._written = path.stat().st_size if path.exists() else 0

    @property
    def size(self) -> int:
        return self._written + len(self.unwritten)

    def append(self, body: bytes) -> int:
        """Returns the record's offset. It is safe once `flush` has returned."""
        offset = self.size
        self.unwritten += HEADER.pack(MARKER, len(body), zlib.crc32(body)) + body
        return offset

    def flush(self) -> None:
        """Raises OSError, and may then be tried again."""
        if not self.unwritten:
            return
        with self.path.open("r+b" if self._written and self.path.exists() else "wb") as file:
            file.seek(self._written)  # over whatever a failed try has left
            file.write(self.unwritten)
            file.flush()
            os.fsync(file.fileno())
        if not self._written:
            sync(self.path.parent)
        self._written = self.size
        self.unwritten.clear()

    def read(self, offset: int) -> bytes | None:
        """The record at this offset, or None if it is damaged."""
        if offset >= self._written:
            return _body(bytes(self.unwritten), offset - self._written)
        try:
            with self.path.open("rb") as file:
                file.seek(offset)
                header = file.read(HEADER.size)
                return _body(header + file.read(min(HEADER.unpack(header)[1], self._written)), 0)
        except (OSError, struct.error):
            return None

    def scan(self) -> Iterator[tuple[int, int, bytes]]:
        """The start, end and body of each sound record on disk."""
        data = self._salvage()
        offset = data.find(MARKER)
        while offset >= 0:
            body = _body(data, offset)
            end = offset + (HEADER.size + len(body) if body else 1)
            if body:
                yield offset, end, body
            offset = data.find(MARKER, end)

    def _salvage(self, page: int = 4096) -> bytes:
        """The file, with zeros for any page that the disk cannot read."""
        data = bytearray(self._written)
        with self.path.open("rb", buffering=0) as file:
            for start in range(0, self._written, page):
                try:
                    data[start : start + page] = os.pread(file.fileno(), page, start)
                except OSError:
                    continue
        return bytes(data)


def _body(data: bytes, offset: int) -> bytes | None:
    start = offset + HEADER.size
    if start > len(data):
        return None
    marker, length, crc = HEADER.unpack_from(data, offset)
    body = data[start : start + length]
    return body if marker == MARKER and body and zlib.crc32(body) == crc else None


def sync(path: Path) -> None:
    """Put a file's content, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
