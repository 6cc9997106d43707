"""`bninfer sample`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import bninfer
from bninfer.cli import arguments as shared
from bninfer.cli import tables
from bninfer.inference.methods import METHODS

if TYPE_CHECKING:
    import pandas as pd


def add_commands(commands: shared.Commands) -> None:
    parser = shared.add_command(commands, "sample", "draw cases, as CSV", _sample)
    parser.add_argument("rows", metavar="N", type=shared.count, help="how many rows")
    shared.add_question(parser, optional=True)
    parser.add_argument(
        "--sequences", type=shared.count, metavar="K", help="of a dynamic network, each of N steps"
    )
    tables.add_output(parser)
    without_rows = ("enumeration", "loopy", "annealing", "branch-and-bound")
    shared.add_method(parser, [name for name in METHODS if name not in without_rows])
    shared.add_options(parser, "seed", "memory", "workers", "scheduler")
    shared.add_json(parser)


def _sample(arguments: argparse.Namespace) -> None:
    with (
        shared.options(arguments) as options,
        tables.output(arguments.output, arguments.json) as stream,
    ):
        parts = _on_one_scale(_parts(arguments, options))
        if arguments.json:
            cells = ((list(part), [x.tolist() for _, x in part.items()]) for part in parts)
            rows = (dict(zip(names, row)) for names, columns in cells for row in zip(*columns))
            shared.write_json_rows(rows, stream)
        else:
            _write_csv(parts, stream, tables.separator_of(arguments.output))


def _write_csv(parts: Iterable[pd.DataFrame], stream: BinaryIO, separator: str) -> None:
    from bninfer.formats.cases.columns import Column
    from bninfer.formats.cases.csv_writer import header_line, lines, numbers_column

    for number, part in enumerate(parts):
        if not number:
            stream.write(header_line(part.columns, separator))
        columns = [
            Column.of(values) if values.dtype == "category" else numbers_column(values.to_numpy())
            for _, values in part.items()
        ]
        stream.write(lines(columns, separator))


def _on_one_scale(parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each part scales its own weights, so they are brought to the scale of the first."""
    for number, part in enumerate(parts):
        scale = part.attrs.get("log_weight_scale", 0.0)
        part.attrs.clear()  # or pandas copies them for every column
        if not number:
            first_scale = scale
        if scale != first_scale:
            part[part.select_dtypes(exclude="category").columns] *= math.exp(scale - first_scale)
        yield part


def _parts(arguments: argparse.Namespace, options: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """The first part is drawn with the seed itself, the others with seeds made from it."""
    from bninfer.runner.options import Options
    from bninfer.runner.progress import Progress

    network = shared.network(arguments)
    question = shared.question(arguments, network)
    if hasattr(network, "unroll") or arguments.sequences is not None:
        yield _sequences(
            bninfer.sample(
                network, arguments.rows, sequences=arguments.sequences, **question, **options
            )
        )
        return
    seeds = Options.checked({"seed": options.pop("seed", None)})
    each = 2 * tables.CELLS_A_PART // (len(network) + 8) + 1
    with Progress(Options(), "sample", arguments.rows, "rows") as progress:
        for first in range(0, max(arguments.rows, 1), each):
            count = min(each, arguments.rows - first)
            seed = int(seeds.key(first)) if first else seeds.fixed_seed()
            yield bninfer.sample(network, count, seed=seed, **question, **options)
            options["progress"] = False  # from here on, one bar for all the rows
            progress.advance(count)


def _sequences(frame: pd.DataFrame) -> pd.DataFrame:
    """With a column that tells several sequences apart."""
    if "sequence" in frame.index.names:
        numbers = frame.index.get_level_values("sequence").astype("category")
        frame.insert(0, "sequence" + "_" * ("sequence" in frame), numbers)
    return frame
