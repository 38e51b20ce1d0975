"""Open a table file: CSV, Excel, Parquet, JSON Lines or XML, packed or not. Its content decides, not its name."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import BadZipFile, ZipFile

from carl.core import progress
from carl.core.errors import CarlError
from carl.settings.sources import FileSettings
from carl.shop.excel import read_excel
from carl.shop.merchant import read_xml
from carl.shop.parquet import read_parquet
from carl.shop.table import Table
from carl.shop.text import read_text

FILE_BYTES = 8 << 30
UNPACKED_RATIO = 100  # Real exports shrink to a fifth or a twentieth.
ALWAYS_UNPACKED_BYTES = 256 << 20
_CHUNK = 1 << 20
_ZIP = b"PK\x03\x04"
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|rss|feed|rdf:|!doctype|html)", re.IGNORECASE)


@contextmanager
def open_table(
    path: Path, settings: FileSettings, expected: Collection[str] = (), language: str = "en"
) -> Iterator[Table]:
    """The file's table. `expected` are names that its header may have, which tell it from a title above it.

    `language` is the shop's, and tells which code page an old file is likely to have.
    """
    size = path.stat().st_size
    if size > FILE_BYTES:
        raise CarlError(f"{path} is larger than {FILE_BYTES >> 30} GB; split it into several files.")
    progress.step(f"Opening {path.name}")
    # A copy can be read twice, and stays the same while the shop writes its next export.
    with TemporaryDirectory(prefix="carl-") as folder:
        copy, name = Path(folder) / "table", str(path)
        limit = min(FILE_BYTES, max(ALWAYS_UNPACKED_BYTES, UNPACKED_RATIO * size)) if path.is_file() else FILE_BYTES
        start, digest = _unpack(path, copy, limit)
        if start.startswith(b"PAR1"):
            table = read_parquet(name, copy, limit)
        elif start.startswith((_ZIP, b"\xd0\xcf\x11\xe0")):
            table = read_excel(name, copy, expected)
        elif _XML.match(start):
            table = read_xml(name, copy)
        else:
            table = read_text(name, copy, settings.encoding, expected, language)
        yield replace(table, digest=digest)


def _unpack(path: Path, copy: Path, limit: int) -> tuple[bytes, str]:
    """The content's first bytes and its digest."""
    start, digest = b"", sha256()
    with path.open("rb") as file, copy.open("wb") as target:
        try:
            for chunk in _content(path, file):
                start = start or chunk[:200]
                digest.update(chunk)
                target.write(chunk)
                if target.tell() > limit:
                    raise CarlError(f"{path} unpacks to more than {limit >> 20:,} MB; unpack or split it first.")
        except (EOFError, zlib.error, gzip.BadGzipFile, BadZipFile, RuntimeError):
            raise CarlError(f"{path} is a damaged, cut-off or encrypted archive; export it again.") from None
    return start, digest.hexdigest()


def _content(path: Path, file: BufferedReader) -> Iterator[bytes]:
    if file.peek(2).startswith(b"\x1f\x8b"):
        return _chunks(gzip.GzipFile(fileobj=file))
    if file.peek(4).startswith(_ZIP) and file.seekable():
        archive = ZipFile(file)
        if parts := [name for name in archive.namelist() if name.lower().endswith(".csv") and "/._" not in name]:
            return _joined(path, archive, sorted(parts))
        file.seek(0)  # A workbook is a zip file too.
    return _chunks(file)


def _joined(path: Path, archive: ZipFile, parts: list[str]) -> Iterator[bytes]:
    """Shopify sends a large export as a zip file of several parts, which together are the table."""
    first = None
    for name in parts:
        with archive.open(name) as part:
            header = part.readline(_CHUNK)
            if first not in (None, header):
                raise CarlError(f"{path} holds files with different headers; unpack it and import them one by one.")
            yield b"\n" if first else header
            yield from _chunks(part)
        first = header


def _chunks(source: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(lambda: source.read(_CHUNK), b"")
