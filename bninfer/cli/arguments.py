"""The arguments that subcommands share, so that their names and meanings agree."""

import argparse
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import bninfer
from bninfer.cli import settings
from bninfer.errors import QueryError
from bninfer.inference.methods import METHODS
from bninfer.model.network import Network
from bninfer.model.parsing import WRAPPED, parse

Commands = Any  # what add_subparsers returns has no public name

WITH_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")


def count(text: str) -> int:
    """A whole number, perhaps written 1e6, 1_000_000 or 1,000,000."""
    digits = text.replace(",", "") if WITH_THOUSANDS.fullmatch(text) else text
    if not float(digits).is_integer():
        raise ValueError
    return int(float(digits))


def positive_count(text: str) -> int:
    if count(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return count(text)


def size(text: str) -> float:
    """A number of bytes, perhaps written 500MB or 4GiB."""
    match = re.fullmatch(r"([\d.e+]+)\s*(?:([kmgt])(i?))?b?", text.lower().strip())
    if not match:
        raise ValueError
    power = " kmgt".index(match[2] or " ")
    return float(match[1]) * (1024 if match[3] else 1000) ** power


_OPTIONS: dict[str, dict[str, Any]] = {
    "samples": {"type": count, "metavar": "N", "help": "how many samples to draw"},
    "seconds": {"type": float, "metavar": "S", "help": "a time budget"},
    "tolerance": {"type": float, "metavar": "T", "help": "the 95%% intervals' half-width to reach"},
    "seed": {"type": int, "metavar": "S", "help": "makes the answer repeatable"},
    "memory": {"type": size, "metavar": "BYTES", "help": "a memory budget, such as 4GB"},
    "workers": {"type": count, "metavar": "N", "help": "how many threads (default: all cores)"},
    "scheduler": {"metavar": "ADDRESS", "help": "run on the Dask cluster with this scheduler"},
}


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    """A subcommand whose first argument is a network."""
    sentence = f"{summary[0].upper()}{summary[1:]}."
    # A command that reads a table of cases takes --encoding over for that file.
    parser = commands.add_parser(
        name, help=summary, description=sentence, conflict_handler="resolve"
    )
    parser.add_argument("network", metavar="NETWORK", help="a file, or a bundled network's name")
    parser.add_argument(
        "--network-encoding",
        "--encoding",
        metavar="NAME",
        help="of NETWORK, such as gbk",
    )
    parser.add_argument(
        "--unroll", type=positive_count, metavar="STEPS", help="first unroll a dynamic NETWORK"
    )
    parser.set_defaults(run=run, parser=parser)
    return parser


def network(arguments: argparse.Namespace) -> Network:
    loaded: Any = bninfer.load(arguments.network, encoding=arguments.network_encoding)
    if arguments.unroll and not hasattr(loaded, "unroll"):
        raise QueryError(f"{loaded.name} is not a dynamic network, so leave --unroll out.")
    return loaded.unroll(arguments.unroll) if arguments.unroll else loaded


def add_question(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    """A question in the notation, or in the form of courses: `Burglary JohnCalls=true`."""
    example = 'such as Rain or "P(Rain | Sprinkler)"' + " (default: every variable)" * optional
    parser.add_argument(
        "question", metavar="QUESTION", nargs="?" if optional else None, help=example
    )
    parser.add_argument(
        "evidence", metavar="NAME=STATE", nargs="*", default=[], help="evidence, one a word"
    )
    parser.set_defaults(question_is_optional=optional)
    for flag, meaning in (("--given", "evidence"), ("--do", "interventions")):
        parser.add_argument(
            flag, action="append", metavar="TERMS", help=f'{meaning}, such as "A=yes, ~B"'
        )


def question(arguments: argparse.Namespace, network: Network) -> dict[str, Any]:
    """`targets`, `given` and `do`, as a verb takes them."""
    targets, words = arguments.question, list(arguments.evidence)
    for word in words:
        if not re.search("[=<>≤≥]", word):  # it might be meant as a second target
            raise QueryError(
                f"Evidence after the question is written NAME=STATE, not {word!r}. Put a longer "
                'question in quotes, as in "P(Rain, Cloudy | Sprinkler)".'
            )
    if targets and arguments.question_is_optional and _is_evidence(targets, network):
        targets, words = None, [targets, *words]
    conditions = {"given": [*words, *(arguments.given or ())], "do": arguments.do}
    return {"targets": targets, **{k: ", ".join(terms) for k, terms in conditions.items() if terms}}


def add_steps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--steps", metavar="FILE", help="for a dynamic network: its observations, a row a step"
    )


def question_or_steps(arguments: argparse.Namespace, network: Network) -> dict[str, Any]:
    """As `question`, but a dynamic network is given the file that `--steps` names."""
    if not hasattr(network, "unroll"):
        if arguments.steps:
            raise QueryError("--steps is for a dynamic network that is not unrolled.")
        return question(arguments, network)
    if not arguments.steps or arguments.evidence or arguments.given or arguments.do:
        raise QueryError(
            f"{network.name} is a dynamic network. Give all its evidence as --steps FILE, with a "
            "row a step, or unroll it with --unroll N."
        )
    return {"targets": arguments.question, "given": arguments.steps}


def _is_evidence(text: str, network: Network) -> bool:
    """Whether the first word only gives states, as in `bninfer marginals asia xray=yes`."""
    parsed = parse(getattr(network, "first", network), text)
    if parsed.after is not None or WRAPPED.fullmatch(text):
        return False
    return all(term.value is not None or term.intervened for term in parsed.before)


def add_method(parser: argparse.ArgumentParser, names: Sequence[str] = ()) -> None:
    """`names` are the methods that serve the command, the default first: by default, `query`'s."""
    names = names or [name for name in METHODS if name not in ("annealing", "branch-and-bound")]
    parser.add_argument(
        "--method", metavar="M", help=f"one of: {', '.join(names)} (default: {names[0]})"
    )
    settings.add(parser, names)


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add the named options, or all of them."""
    for name in names or _OPTIONS:
        parser.add_argument(f"--{name}", **_OPTIONS[name])


def stated(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named arguments that were given, so that the others keep Python's defaults."""
    return {k: v for k, v in vars(arguments).items() if k in names and v is not None}


@contextmanager
def options(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The options that were given, as a verb takes them, with any cluster connected meanwhile."""
    given = stated(arguments, "method", *_OPTIONS)
    if settings.stated(arguments) and hasattr(arguments, "method"):
        given["method"] = settings.applied(arguments, [arguments.method])[0]
    if "scheduler" not in given:
        yield given
        return
    try:
        from distributed import Client
    except ImportError:
        raise QueryError("--scheduler needs Dask: install bninfer with its [dask] extra.") from None
    address = given.pop("scheduler")
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (ValueError, OSError) as error:
        raise QueryError(f"No Dask scheduler answers at {address!r}: {error}") from None
    with client:
        yield {**given, "executor": client}


def add_json(parser: argparse.ArgumentParser, top: str = "", latex: bool = False) -> None:
    """Also `--top`, given its help, and `--latex`. They shape the table, and so exclude JSON."""
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print JSON instead of a table")
    if top:
        forms.add_argument("--top", type=positive_count, metavar="N", help=top)
    if latex:
        forms.add_argument("--latex", action="store_true", help="print LaTeX instead of text")


def without_infinity(facts: Mapping[Any, Any]) -> dict[Any, Any]:
    """JSON has no NaN, nor an infinity such as the R-hat of chains that are stuck apart."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in facts.items()
    }


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def write_json_rows(rows: Iterable[Any], stream: BinaryIO) -> None:
    """One array, with an object on a line for each row. It holds one row at a time."""
    opening = "[\n"
    for row in rows:
        stream.write((opening + json.dumps(row, default=str)).encode())
        opening = ",\n"
    stream.write(b"[]\n" if opening == "[\n" else b"\n]\n")
