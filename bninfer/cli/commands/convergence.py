"""`bninfer convergence`."""

import argparse
import errno
import os
from typing import Any

import bninfer
from bninfer.cli import arguments as shared
from bninfer.cli import figures, lists, settings, tables
from bninfer.inference.methods import METHODS


def add_commands(commands: shared.Commands) -> None:
    study = shared.add_command(commands, "convergence", "study error against samples", _convergence)
    shared.add_question(study, optional=True)
    shared.add_steps(study)
    lists.add(study, "--methods", "M", "default: direct rejection likelihood-weighting gibbs")
    lists.add(study, "--samples", "N", "default: 1e2 1e3 1e4 1e5", dest="counts")
    study.add_argument("--trials", type=shared.count, metavar="N", help="default: 30")
    study.add_argument(
        "--error", type=float, default=0.01, metavar="E", help="show the samples that reach it"
    )
    study.add_argument("--table", metavar="FILE", help="write every trial as CSV")
    figures.add(study, "write the plots")
    settings.add(study, METHODS)
    shared.add_options(study, "seed", "memory", "workers", "scheduler")
    shared.add_json(study)


def _convergence(arguments: argparse.Namespace) -> None:
    from bninfer.runner.options import positive_number

    network = shared.network(arguments)
    # What can be wrong with the output is found before the study is paid for.
    figures.check(arguments)
    error = positive_number("--error", arguments.error)
    for path in filter(None, (arguments.table, arguments.plot)):
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), folder)
    design: dict[str, Any] = {
        "methods": lists.items(arguments.methods),
        "samples": lists.numbers("--samples", arguments.counts),
        "trials": arguments.trials,
    }
    if settings.stated(arguments):
        from bninfer.course.convergence import SAMPLERS

        design["methods"] = settings.applied(arguments, design["methods"] or SAMPLERS, network)
    with shared.options(arguments) as options, tables.output(arguments.table or "-") as stream:
        options |= {name: value for name, value in design.items() if value is not None}
        question = shared.question_or_steps(arguments, network)
        study = bninfer.convergence(network, **question, **options)
        if arguments.table:
            study.to_pandas().to_csv(stream, sep=tables.separator_of(arguments.table), index=False)
    if arguments.plot:
        from matplotlib.figure import Figure

        figure = Figure((11, 4.4), layout="constrained")
        for against, ax in zip(("samples", "seconds"), figure.subplots(1, 2)):
            study.plot(against, ax=ax)
        figures.save(figure, arguments)
    if arguments.json:
        rows = map(shared.without_infinity, study.summary(error).reset_index().to_dict("records"))
        shared.print_json({"query": study.title(), "seed": study.seed, "rows": list(rows)})
    else:
        print(arguments.messages.table(study.grid(error)))
