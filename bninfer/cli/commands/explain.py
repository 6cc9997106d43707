"""`bninfer explain`."""

import argparse
from typing import Any

import bninfer
from bninfer.cli import arguments as shared
from bninfer.cli import lists, settings
from bninfer.cli.commands.ask import posterior_document
from bninfer.errors import QueryError
from bninfer.model.results.posterior import Posterior

_SAMPLERS = ("direct", "rejection", "likelihood-weighting", "importance", "gibbs", "metropolis")
_OVER_TIME = ("forward", "forward-backward", "viterbi", "particles")


def add_commands(commands: shared.Commands) -> None:
    parser = shared.add_command(commands, "explain", "show a method's worked steps", _explain)
    shared.add_question(parser)
    shared.add_steps(parser)
    shared.add_method(
        parser, ["elimination", "enumeration", "junction-tree", *_SAMPLERS, *_OVER_TIME]
    )
    shared.add_options(parser, "samples", "seed")
    lists.add(parser, "--uniforms", "U", "the random numbers to use, each in [0, 1)")
    lists.add(parser, "--start", "NAME=STATE", "where a Markov chain starts")
    parser.add_argument("--scopes", action="store_true", help="only the sizes of an elimination")
    shared.add_json(parser, latex=True)


def _explain(arguments: argparse.Namespace) -> None:
    network = shared.network(arguments)
    question = shared.question_or_steps(arguments, network)
    method: Any = arguments.method or ("forward" if arguments.steps else "elimination")
    for name in settings.stated(arguments) if arguments.steps else ():
        raise QueryError(f"The method {method!r} takes no {settings.flag(name)}.")
    if settings.stated(arguments):
        (method,) = settings.applied(arguments, [method], network)
    if arguments.scopes:
        scopes = bninfer.course.factor_scopes(
            network, **question, order=getattr(method, "order", ())
        )
        if arguments.json:
            shared.print_json({"scopes": [step._asdict() for step in scopes.steps]})
        else:
            print(scopes.latex() if arguments.latex else scopes.grid().text(most_rows=None))
        return
    explanation = bninfer.explain(
        network,
        **question,
        **shared.stated(arguments, "samples", "seed"),
        method=method,
        uniforms=lists.numbers("--uniforms", arguments.uniforms),
        start=arguments.start and ", ".join(arguments.start),
    )
    if arguments.json:
        shared.print_json(_document(explanation))
    else:
        print(explanation.latex() if arguments.latex else explanation)


def _document(explanation: Any) -> dict[str, Any]:
    """The steps as they are printed, and then what the method leaves, in full precision."""
    steps = [
        {
            "title": step.title,
            "header": list(map(str, step.header)),
            "rows": [list(map(str, row)) for row in step.rows],
            "note": step.note,
        }
        for step in explanation.steps
    ]
    document: dict[str, Any] = {"steps": steps}
    if isinstance(explanation.result, Posterior):
        document["result"] = posterior_document(explanation.result)
    for name in ("samples", "weights", "order", "multiplications", "additions", "cliques"):
        if (value := getattr(explanation, name)) not in (None, []):
            document[name] = value
    return document
