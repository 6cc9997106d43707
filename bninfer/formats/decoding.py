"""Bytes as text. Unless the user names the encoding, chardet finds it."""

import codecs
import io
from collections.abc import Iterable, Iterator
from typing import IO, Any

from bninfer.errors import FormatError

# What Excel saves on a Western system. A table has too few words to tell code pages apart: given
# more of them, chardet reads a lone £, é or °C as Polish, Hebrew or Chinese.
_CANDIDATES = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# The code pages in which Excel saves on any system.
_CODE_PAGES = (*(f"cp{n}" for n in range(1250, 1258)), "cp874", "cp932", "cp949", "gb18030", "big5")
_NO_EVIDENCE = 0.002  # about chardet's score for a symbol, such as £ or °, in any code page
_BLOCK_BYTES = 2**17


def western_fit(words: Iterable[str]) -> float:
    """How well words that were read as cp1252 suit it, as a share of the best code page's score."""
    import chardet

    text = "".join(f"\n{word}" for word in words).replace("°", "") + "\n"  # °C is also Chinese
    content = text.encode("cp1252", "replace")
    guesses = chardet.detect_all(content, include_encodings=_CODE_PAGES, ignore_threshold=True)
    alike = (g for g in guesses if content.decode(g["encoding"] or "ascii", "replace") == text)
    western = max((guess["confidence"] for guess in alike), default=0)
    return (western + _NO_EVIDENCE) / (guesses[0]["confidence"] + _NO_EVIDENCE)


class Decoder:
    """Decodes one file, whole or in consecutive blocks."""

    def __init__(self, encoding: str | None = None) -> None:
        self.encoding, self._is_named = encoding, encoding is not None
        self._codec: codecs.IncrementalDecoder | None = None

    @property
    def doubt(self) -> str:
        """A sentence for the user if a code page was guessed, which no file can confirm."""
        if self._is_named or (self.encoding or "utf").lower().startswith("utf"):
            return ""
        return (
            f"The file was read as {self.encoding} text. If its letters look wrong, save it as "
            "UTF-8, or give the option encoding."
        )

    def decode(self, block: bytes, final: bool = True) -> str:
        if self.encoding is None:
            if block.isascii():  # There is nothing to ask yet, and asking takes 70 ms.
                return block.decode("ascii")
            import chardet

            found = chardet.detect(block, include_encodings=_CANDIDATES, max_bytes=len(block))
            self.encoding = found["encoding"]
        if self.encoding is None:
            raise FormatError("it is not text. If it is, give the option encoding.")
        try:
            if self._codec is None:
                "".encode(self.encoding)  # This refuses codecs that are not for text, such as zip.
                self._codec = codecs.getincrementaldecoder(self.encoding)()
            return self._codec.decode(block, final)
        except (LookupError, TypeError):
            raise FormatError(f"there is no encoding {self.encoding!r}.") from None
        except UnicodeError:
            raise FormatError(
                f"it is not {self.encoding} text throughout. Save it as UTF-8, or give the option "
                "encoding, such as cp1250 or gbk."
            ) from None

    def lines(self, stream: IO[Any]) -> Iterator[str]:
        """The lines of a binary or text stream, with their ends, holding one block at a time."""
        rest = ""
        # A block runs on to the end of its line, so that chardet sees no half of a letter.
        while block := stream.read(_BLOCK_BYTES + len(rest)) + stream.readline(_BLOCK_BYTES):
            text = block if isinstance(block, str) else self.decode(block, final=False)
            *whole, rest = io.StringIO(rest + text, newline="").readlines() or [""]
            yield from whole
        if rest := rest + self.decode(b""):
            yield rest
