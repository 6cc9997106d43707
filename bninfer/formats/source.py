"""A file's content, and errors that point into it."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from bninfer.errors import FormatError, TooLargeError
from bninfer.formats.decoding import Decoder

File = str | os.PathLike[str] | IO[Any]

# A network file is read whole, and a small gzip file can unpack to any size.
MAX_FILE_BYTES = 2**29
MAX_NESTING = 100  # well short of Python's limit on recursion
BYTE_ORDER_MARK = r"(?:\xef\xbb\xbf|\ufeff)"  # as a pattern for `Source.head`
# Here and in the readers, groups are atomic and not possessive, which fails before Python 3.11.5.
# A string left open runs to the end, or every later quote would be searched from again.
ESCAPED_STRING = r'"(?>(?:[^"\\]++|\\(?s:.))*)"?'
HEAD_BYTES = 2**16
_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK_BYTES = 2**22


class FileTooLargeError(FormatError, TooLargeError):
    """A file is past one of the stated limits."""


def fault(line: int, cause: str, kind: type[FormatError] = FormatError) -> FormatError:
    """The error for one line of a file. `naming` adds which file."""
    error = kind(f"line {line}: {cause}")
    error.line = line
    return error


def quoted(text: object) -> str:
    """A piece of a file, short enough for a message."""
    shown = repr(text)
    return shown if len(shown) <= 60 else shown[:57] + "..."


def name_of(file: File) -> str:
    name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else "<file>"


@contextmanager
def naming(file: File) -> Iterator[None]:
    """Put the file's name before any `FormatError`, and make one of the system's errors."""
    try:
        yield
    except BrokenPipeError:  # the reader has gone, which is no fault of the file
        raise
    except OSError as error:
        raise FormatError(f"{name_of(file)}: {error.strerror or error}.") from None
    except FormatError as error:
        joint = ": " if error.line is None else ", "
        raise type(error)(f"{name_of(file)}{joint}{error}") from None


class Source:
    """All of a path or an open file, unpacked if it is gzipped."""

    def __init__(self, file: File) -> None:
        if isinstance(file, str | os.PathLike):
            with open(file, "rb") as stream:
                self.content = _whole(stream)
        elif hasattr(file, "read"):
            self.content = _whole(file)
        else:
            raise FormatError(f"give a path or an open file, not {quoted(file)}.")
        if isinstance(self.content, bytes) and self.content.startswith(_GZIP_SIGNATURE):
            self.content = _unpacked(self.content)
        self.decoder = Decoder()

    def decode_as(self, encoding: str) -> None:
        """Name the encoding before any text is read. It overrules what an XML file declares."""
        self.decoder = Decoder(encoding)
        self.content = self.text

    @property
    def head(self) -> str:
        """The start of the content, with a character for each byte, to match patterns against."""
        head = self.content[:HEAD_BYTES]
        return head if isinstance(head, str) else head.decode("latin-1")

    @cached_property
    def text(self) -> str:
        """The content with plain line ends."""
        text = self.content if isinstance(self.content, str) else self.decoder.decode(self.content)
        if "\0" in text:
            raise FormatError("it is not text. If it is, give encoding='utf-16' or its like.")
        text = text.removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _whole(stream: Any) -> Any:
    chunks, size = [], 0
    try:
        while chunk := stream.read(_CHUNK_BYTES):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_FILE_BYTES:
                raise FileTooLargeError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
    except ValueError as error:  # closed, or opened as text in the wrong encoding
        raise error if isinstance(error, FormatError) else FormatError(f"{error}.") from None
    return chunk.join(chunks)


def _unpacked(packed: bytes) -> bytes:
    import gzip
    import zlib

    try:
        return _whole(gzip.GzipFile(fileobj=io.BytesIO(packed)))
    except (EOFError, OSError, zlib.error) as error:
        raise FormatError(f"the gzip data is damaged: {error}.") from None
