"""Loading and saving networks: which format a file has, and which module handles it."""

import io
import os
import re
import warnings
from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import IO, Any

import numpy as np

from bninfer.errors import FormatError
from bninfer.formats.networks.draft import MAX_ALL_STATES, MAX_ENTRIES
from bninfer.formats.networks.gates import require_small
from bninfer.formats.source import (
    BYTE_ORDER_MARK,
    HEAD_BYTES,
    MAX_FILE_BYTES,
    File,
    FileTooLargeError,
    Source,
    name_of,
    naming,
    quoted,
)
from bninfer.garbage import collector_paused
from bninfer.labels import listing, matching_names
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.network import Network
from bninfer.model.variable import Variable

# Each format's extensions, and a pattern for what its files start with after any comments.
FORMATS = {
    "bif": (("bif",), r"(?:network|variable|probability)\b"),
    "net": (
        ("net", "hugin", "oobn"),
        r"(?:net|node|class|discrete|continuous|decision|utility|potential)\b",
    ),
    "dne": (("dne", "dnet"), r"(?:bnet|define)\b"),
    "uai": (("uai",), r"(?:bayes|markov)\s+[0-9]"),
    "json": (("json",), r"\{"),
    "xdsl": (("xdsl",), r"(?=<)(?s:.*?)<smile\b"),
    "xmlbif": (("xml", "xmlbif", "bifxml"), r"(?=<)(?s:.*?)<(?:\w+:)?(?:bif|network)\b"),
}
# Formats that are not read, and the way out of each.
_UNREAD = {
    "neta": "Netica's binary format is not read. In Netica, save it as .dne.",
    "hkb": "Hugin's binary format is not read. In Hugin, save it as .net.",
    "dsl": "GeNIe's old format is not read. In GeNIe, save it as .xdsl.",
}
_NETA_START = "// ~->[NETA"
_PREAMBLE = rf"{BYTE_ORDER_MARK}?(?:\s|(?://|[%#]|[cC]\b)[^\r\n]*|/\*(?s:.*?)\*/)*"
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def load(file: File, *, format: str | None = None, encoding: str | None = None) -> Network | Any:
    """Read a network from a path or an open file, gzipped or not, or a bundled one by its name.

    The format is found from the content, or else the extension. `format` names it outright:
    "bif", "xmlbif", "net", "xdsl", "dne", "uai" or "json". `encoding` is for text that is not
    UTF-8 or UTF-16, such as "cp1252" or "gbk". A file with time in it gives a `DynamicNetwork`.

    >>> load("sprinkler")
    <Network sprinkler: 4 variables, 4 edges>
    """
    if isinstance(file, str) and "\n" in file.strip():
        raise FormatError("load takes a path. To read text, wrap it in io.StringIO.")
    stem, extension, _ = _parts(file)
    if isinstance(file, str) and not extension and not _is_readable(file):
        file, format = _bundled(file), "json"
    # Absurd numbers are refused with their row, not warned about on the way there.
    with naming(file), np.errstate(over="ignore", invalid="ignore"), collector_paused():
        source = Source(file)
        if source.head.startswith(_NETA_START):
            raise FormatError(_UNREAD["neta"])
        if not format and extension in _UNREAD:
            raise FormatError(_UNREAD[extension])
        if encoding is not None:
            source.decode_as(encoding)
        try:
            network = _module(format or _detect(source, extension)).read(source).network(stem)
        except FormatError as error:
            error.args = (f"{error} {source.decoder.doubt}".rstrip(),)
            raise
        if doubt := source.decoder.doubt:
            _doubt_letters(network, name_of(file), doubt)
    return network


def _doubt_letters(network: Network, file: str, doubt: str) -> None:
    """No file can confirm a code page. Labels must be right, since questions and cases use them."""
    for variable in network:
        if not all(str(label).isascii() for label in (variable.name, *variable.states)):
            raise FormatError(
                f"it is not UTF-8, and the labels of {variable.name} depend on its encoding. Save "
                "it as UTF-8, or give the option encoding, such as cp1252 or gbk."
            )
    texts = [network.description, *(variable.title + variable.description for variable in network)]
    if not all(map(str.isascii, texts)):
        message = f"{file} has titles or descriptions beyond ASCII. {doubt}"
        warnings.warn(message, UnicodeWarning, stacklevel=3)


def save(
    network: Network | DynamicNetwork,
    file: File,
    *,
    format: str | None = None,
    rename: bool = False,
) -> None:
    """Write a network to a path or an open file. A failure leaves an existing path as it was.

    The format follows the extension unless `format` names it; `.gz` after that compresses. Only
    "json" keeps the types of states and every name. A label that the format cannot hold is an
    error, or with `rename=True` is replaced by the nearest that it can.

    >>> import io
    >>> stream = io.StringIO()
    >>> save(load("sprinkler"), stream, format="bif")
    >>> load(io.StringIO(stream.getvalue()))["Rain"].states
    ('True', 'False')
    """
    write(network, file, format, rename)


def write(
    network: Network | DynamicNetwork, file: File, format: str | None, rename: bool
) -> list[tuple[str, str]]:
    """`save`, returning each label that was replaced and its replacement."""
    from bninfer.formats.atomic import atomic_write
    from bninfer.formats.networks.renaming import respelt
    from bninfer.formats.networks.timeline import respelt_steps

    if not isinstance(network, Network | DynamicNetwork):
        raise FormatError(f"save takes a network and then a file; got {quoted(network)} first.")
    _, extension, compress = _parts(file)
    with naming(file):
        format = format or extension
        writer = _module(format)
        if not hasattr(writer, "write"):
            raise FormatError("Netica's format is only read. Save in another, such as .net.")
        first = network if isinstance(network, Network) else network.first
        if not writer.SPELLING.holds_decisions and (held := [*first.decisions, *first.utilities]):
            raise FormatError(
                f"{format.upper()} cannot hold decisions or utilities, such as "
                f"{getattr(held[0], 'name', held[0])}. Save as .json, .xdsl, .net or .xml; or save "
                "decide(net).network, which follows the best policy."
            )
        if isinstance(network, Network):
            _check_loadable(network, format.upper(), writer.SPELLING.holds_gate)
            network, changes = respelt(network, writer.SPELLING)
        elif writer.SPELLING.holds_time:
            for step in (network.first, network.later):
                _check_loadable(step, format.upper(), writer.SPELLING.holds_gate)
            network, changes = respelt_steps(network, writer.SPELLING)
        else:
            raise FormatError(
                f"{format.upper()} cannot hold a dynamic network. Save it as .json or .xdsl, or "
                "unroll it first."
            )
        if changes and not rename:
            others = f", nor {len(changes) - 1} more" * (len(changes) > 1)
            raise FormatError(
                f"{format.upper()} cannot hold {changes[0][0]}{others}: it {writer.SPELLING.rule}. "
                "Save as .json to keep every label, or pass rename=True."
            )
        if isinstance(file, str | os.PathLike):
            with atomic_write(file) as stream:
                _write_parts(writer.write(network), stream, compress)
        elif hasattr(file, "write"):
            # A gzip file that the caller opened has such a name too, and compresses by itself.
            plain = isinstance(file, io.BufferedWriter | io.BufferedRandom | io.FileIO)
            _write_parts(writer.write(network), file, compress and plain)
        else:
            raise FormatError(f"give a path or an open file, not {quoted(file)}.")
    return changes


def read_evidence(file: File) -> dict[str, str]:
    """Read a UAI evidence file as a mapping from variable to state, ready for `given=`.

    >>> import io
    >>> read_evidence(io.StringIO("2  0 1  3 0"))
    {'0': '1', '3': '0'}
    """
    with naming(file):
        return _module("uai").read_evidence(Source(file))


def _parts(file: File) -> tuple[str, str, bool]:
    """A file's stem, its extension in lower case, and whether `.gz` follows that."""
    stem, extension = os.path.splitext(os.path.basename(name_of(file)))
    compressed = extension.lower() == ".gz"
    if compressed:
        stem, extension = os.path.splitext(stem)
    return "network" if stem.startswith("<") else stem, extension[1:].lower(), compressed


def _is_readable(path: str) -> bool:
    """Whether the path is a file, or a pipe such as /dev/stdin."""
    return os.path.exists(path) and not os.path.isdir(path)


def _bundled(name: str) -> str:
    """The path of a bundled network. A wheel has them in the package, a checkout beside it."""
    folders = (os.path.join(parent, "networks") for parent in (_PACKAGE, os.path.dirname(_PACKAGE)))
    folder = next(filter(os.path.isdir, folders))
    names = sorted(entry.removesuffix(".json") for entry in os.listdir(folder))
    matches = matching_names(name, names)
    if not matches:
        raise FormatError(f"{name!r} is neither a file nor a bundled network: {listing(names)}.")
    return os.path.join(folder, f"{names[matches[0]]}.json")


def _module(format: str) -> ModuleType:
    for name, (extensions, _) in FORMATS.items():
        if format.lower() in extensions:
            return import_module(f".{'native' if name == 'json' else name}", __package__)
    cause = f"{format!r} is no format of networks" if format else "its format is unknown"
    raise FormatError(f"{cause}. Use an extension, or name a format, of: {', '.join(FORMATS)}.")


def _detect(source: Source, extension: str) -> str:
    """The content decides first, as tools disagree on what `.bif` and `.xml` hold."""
    is_xml = re.match(rf"{BYTE_ORDER_MARK}?\s*<[^\0]", source.head)  # which its parser decodes
    text = re.sub(_PREAMBLE, "", source.head if is_xml else source.text[:HEAD_BYTES], count=1)
    for name, (_, start) in FORMATS.items():
        if re.match(start, text, re.IGNORECASE):
            return name
    if source.content and any(extension in extensions for extensions, _ in FORMATS.values()):
        return extension
    if not source.text.strip():
        raise FormatError("it is empty.")
    raise FormatError(f"it does not start like a network in any of: {', '.join(FORMATS)}.")


def _check_loadable(network: Network, format: str, holds_gate: Callable[[Variable], bool]) -> None:
    """Refuse to write what could not be read back."""
    if not len(network):
        raise FormatError(f"{network.name} has no variables to save.")
    tabled = [v for v in network if not (v.is_decision or holds_gate(v))]
    for variable in tabled:
        require_small(variable, format, "Save as .json, which keeps every gate.")
    entries, states = sum(v.table.size for v in tabled), sum(v.size for v in network)
    entries += sum(utility.table.size for utility in network.utilities.values())
    if entries > MAX_ENTRIES or states > MAX_ALL_STATES:
        raise FileTooLargeError(
            f"{network.name} has {entries:,} table entries and {states:,} states; a file holds "
            f"{MAX_ENTRIES:,} and {MAX_ALL_STATES:,}. Pickle it instead."
        )


def _write_parts(parts: Iterable[str], stream: IO[Any], compress: bool) -> None:
    import gzip

    text = "".join(parts)
    content = text.encode()
    if len(content) > MAX_FILE_BYTES:
        raise FileTooLargeError(f"it would be over the limit of {MAX_FILE_BYTES >> 20} MiB.")
    if compress:
        content = gzip.compress(content, compresslevel=6, mtime=0)
    if hasattr(stream, "buffer"):  # opened as text, perhaps in an encoding that no reader expects
        stream.flush()
        stream = stream.buffer
    stream.write(text if hasattr(stream, "encoding") else content)
