"""`bninfer query` and `bninfer marginals`."""

import argparse
import math
from collections.abc import Iterable
from typing import Any

import bninfer
from bninfer.cli import arguments as shared
from bninfer.display import Grid, with_error
from bninfer.model.results.conditional import ConditionalTable
from bninfer.model.results.posterior import SUMMARIES, Posterior
from bninfer.model.results.summaries import Summary


def add_commands(commands: shared.Commands) -> None:
    query = shared.add_command(commands, "query", "answer a question", _query)
    marginals = shared.add_command(
        commands, "marginals", "show the posterior of every variable", _marginals
    )
    for parser in (query, marginals):
        shared.add_question(parser, optional=parser is marginals)
        shared.add_method(parser)
        shared.add_options(parser)
        shared.add_json(parser, top="show the N likeliest states, likeliest first")


def _answer(verb: Any, arguments: argparse.Namespace) -> Any:
    network = shared.network(arguments)
    with shared.options(arguments) as options:
        return verb(network, **shared.question(arguments, network), top=arguments.top, **options)


def _query(arguments: argparse.Namespace) -> None:
    result = _answer(bninfer.query, arguments)
    if not arguments.json:
        print(arguments.messages.table(result.grid()))
        if isinstance(result, ConditionalTable):
            _print_summaries(arguments, [v.name for v in result.given], result.items())
        else:
            _print_summaries(arguments, ["variable"], [(result.targets[0].name, result)])
    elif isinstance(result, ConditionalTable):
        rows = [
            {"given": key, **posterior_document(posterior)} for key, posterior in result.items()
        ]
        shared.print_json(
            {
                "query": result.question.describe(result.question.targets, most=None),
                "each": [variable.name for variable in result.given],
                "rows": rows,
                "impossible": result.impossible,
            }
        )
    else:
        shared.print_json(posterior_document(result))


def _marginals(arguments: argparse.Namespace) -> None:
    result = _answer(bninfer.marginals, arguments)
    if not arguments.json:
        print(arguments.messages.table(result.grid()))
        _print_summaries(arguments, ["variable"], result.items())
        return
    marginals = {
        name: {"states": list(marginal), **_numbers(marginal)} for name, marginal in result.items()
    }
    given = result.question.conditions()
    shared.print_json(
        {"given": given, "marginals": marginals, **shared.without_infinity(result.diagnostics())}
    )


def _print_summaries(
    arguments: argparse.Namespace, keys: list[str], posteriors: Iterable[tuple[Any, Posterior]]
) -> None:
    """A second table, for the posteriors whose states stand for numbers."""
    rows = []
    for key, posterior in posteriors:
        if found := posterior.summaries():
            cells = map(_summary_text, found.values())
            rows.append([*(key if len(keys) > 1 else [key]), *cells])
    if rows:
        is_lacking = any("none" in row[-3:] for row in rows)
        note = "(none: it depends on an unbounded interval)" * is_lacking
        print(f"\n{arguments.messages.table(Grid('', [*keys, *SUMMARIES], rows, note))}")


def _summary_text(summary: Summary | None) -> str:
    if summary is None:
        return "none"
    return with_error(summary, summary.stderr) if summary.stderr else f"{summary:.6g}"


def posterior_document(posterior: Posterior) -> dict[str, Any]:
    targets = posterior.targets
    return {
        "query": posterior.question.describe(posterior.question.targets, most=None),
        "targets": [target.name for target in targets],
        "states": [target.states for target in targets],
        **({"probability": float(posterior)} if posterior.is_event else {}),
        **_numbers(posterior),
        **shared.without_infinity(posterior.diagnostics()),
    }


def _numbers(posterior: Posterior) -> dict[str, Any]:
    shape = posterior.values.shape
    arrays: dict[str, Any] = {
        name: flat.reshape(shape).tolist() for name, flat in posterior.columns().items()
    }
    for name, summary in posterior.summaries().items():
        arrays[name] = summary
        if summary is not None and not posterior.exact:
            arrays[f"{name}_stderr"] = None if summary.stderr == math.inf else summary.stderr
    if posterior.is_event and not posterior.exact:
        arrays["probability_stderr"] = posterior.event_stderr
    return {"values": arrays.pop("probability"), **arrays}
