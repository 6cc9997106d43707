"""A cursor over the text of a BIF, NET or DNE file."""

import re

from bninfer.errors import FormatError
from bninfer.formats.networks.draft import Draft
from bninfer.formats.source import quoted

# A comment left open runs to the end, or every later opening would be searched from again.
C_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_WORD_START = re.compile(r"\S")


class Scanner:
    """Takes patterns one after another from a text without its comments, to fill a `draft`."""

    def __init__(self, text: str, string: str, comment: str) -> None:
        if comment[0] in text:  # all of a format's comments start with one character
            pieces = re.split(f"({string}|{comment})", text)
            pieces[1::2] = [x if x[0] == '"' else "\n" * x.count("\n") or " " for x in pieces[1::2]]
            text = "".join(pieces)
        self.text = text
        self.at = 0
        self.draft = Draft(lambda at: text.count("\n", 0, _start(text, at)) + 1)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern if it comes next. Each pattern skips its own leading space."""
        match = pattern.match(self.text, self.at)
        if match:
            self.at = match.end()
        return match

    def at_end(self) -> bool:
        return not _WORD_START.search(self.text, self.at)

    def expected(self, what: str) -> FormatError:
        start = _start(self.text, self.at)
        found = quoted(self.text[start : start + 80].partition("\n")[0])
        cause = "the file ends" if self.at_end() else f"found {found}"
        return self.draft.fault(self.at, f"expected {what}, but {cause}.")


def _start(text: str, at: int) -> int:
    """Where the next word starts, or `at` if there is none."""
    word = _WORD_START.search(text, at)
    return word.start() if word else at
