"""`bninfer blanket`, `d-separated` and `tables`: the network itself, with no inference."""

import argparse
import re
from collections.abc import Iterable
from typing import Any

from bninfer.cli import arguments as shared
from bninfer.display import printable
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.network import Network, checked_network
from bninfer.model.unrolling import in_two_steps
from bninfer.model.untabled import Untabled
from bninfer.model.utility import Utility, input_names
from bninfer.model.variable import Variable


def add_commands(commands: shared.Commands) -> None:
    blanket = shared.add_command(commands, "blanket", "list a variable's Markov blanket", _blanket)
    blanket.add_argument("variable", metavar="VARIABLE")
    separated = shared.add_command(
        commands, "d-separated", "say whether the graph makes variables independent", _d_separated
    )
    for name in ("first", "second"):
        separated.add_argument(name, metavar=name.upper(), help='a name, or several: "A, B"')
    separated.add_argument(
        "--given", action="append", default=[], metavar="NAMES", help="the observed variables"
    )
    separated.add_argument(
        "--paths",
        type=shared.positive_count,
        nargs="?",
        const=10,
        metavar="N",
        help="give reasons: the N shortest open and blocked paths (default: 10)",
    )
    tables = shared.add_command(commands, "tables", "print the probability tables", _tables)
    tables.add_argument("variables", metavar="VARIABLE", nargs="*", help="default: all")
    shared.add_json(tables, latex=True)
    for parser in (blanket, separated):
        shared.add_json(parser)


def _blanket(arguments: argparse.Namespace) -> None:
    network = checked_network(shared.network(arguments), "blanket")
    variable = network[arguments.variable]
    names = [member.name for member in network.markov_blanket(variable)]
    if arguments.json:
        shared.print_json({"variable": variable.name, "blanket": names})
        return
    for name in names:
        print(printable(name))


def _tables(arguments: argparse.Namespace) -> None:
    network = shared.network(arguments)
    names = _parts(network, arguments.variables)
    if isinstance(network, DynamicNetwork):  # Two steps show every table.
        network, names = network.unroll(2), in_two_steps(network, names)
    if arguments.json:
        named = [network.utilities.get(name) or network[name] for name in names]
        members = named or [*network, *network.utilities.values()]
        shared.print_json({member.name: _table(member) for member in members})
        return
    sheets = network.tables(names or None)
    print(sheets.latex() if arguments.latex else sheets)


def _table(member: Variable | Utility) -> dict[str, Any]:
    """Under the keys of a network's JSON file."""
    from bninfer.formats.networks.gates import parameters_of

    entry: dict[str, Any] = {"parents": input_names(member)}
    if isinstance(member, Variable):
        entry["states"] = member.states
        if isinstance(member, Untabled):
            return entry
        if gate := parameters_of(member):
            return entry | {"gate": gate}
    return entry | {"table": member.table.tolist()}


def _d_separated(arguments: argparse.Namespace) -> None:
    network = checked_network(shared.network(arguments), "d-separated")
    first, second, given = (
        _names(network, texts) for texts in ([arguments.first], [arguments.second], arguments.given)
    )
    separated = network.d_separated(first, second, given)
    paths = arguments.paths and network.active_paths(first, second, given, most=arguments.paths)
    if arguments.json:
        document = {"first": first, "second": second, "given": given, "d_separated": separated}
        if paths is not None:
            document["paths"] = [path._asdict() for path in (*paths.open, *paths.blocked)]
            document["complete"] = paths.complete
        shared.print_json(document)
        return
    if paths is not None:
        print(paths.grid(limit="--paths").text(most_rows=None))
        return
    verdict = "d-separated" if separated else "not d-separated"
    condition = f" given {', '.join(given)}" if given else ""
    print(printable(f"{', '.join(first)} and {', '.join(second)} are {verdict}{condition}."))


def _names(network: Network, texts: Iterable[str]) -> list[str]:
    return [variable.name for variable in network.select(_parts(network, texts))]


def _parts(network: Network, texts: Iterable[str]) -> list[str]:
    """Names separated by commas. A variable's exact name wins, commas and all."""
    return [x for text in texts for x in ([text] if text in network else re.split(", *", text))]
