"""Rows that a file marks as impossible, and so leaves empty, but that a question reaches."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bninfer.arrays import Floats
from bninfer.errors import ModelError
from bninfer.inference.methods import prepare
from bninfer.strategies.problem import CodedNetwork, Problem


def refuse_impossible_rows(problem: Problem) -> None:
    """Refuse a question whose answer would rest on the equal chances that stand in such a row.

    Those chances are all positive, so a row matters exactly if the evidence leaves it possible.
    """
    network = problem.network
    if not network.impossible_rows:
        return
    for variable in with_reachable_rows(network, problem.relevant()):
        if (chances := _chances_of_rows(problem, variable)).any():
            parents, rows = network.parents[variable], network.impossible_rows[variable]
            codes = np.unravel_index(rows[int(chances.argmax())], problem.shape(parents))
            row = (f"{network.names[v]}={network.states[v][c]}" for v, c in zip(parents, codes))
            raise ModelError(
                f"{network.names[variable]} has no chances for the row ({', '.join(row)}), which "
                "its file marks as impossible, but an intervention, a choice or a table above it "
                "makes it possible. Give it a whole table with Network.replace."
            )


def with_reachable_rows(network: CodedNetwork, variables: Iterable[int]) -> list[int]:
    """Those with an impossible row that can occur under no evidence, as few networks have."""
    marked = network.impossible_rows.keys() - {variable for variable, _ in network.interventions}
    # One entry for them all, since the cache holds only a few hundred.
    known: dict[int, bool] = network.cached("reachable rows", dict)
    asked = [variable for variable in variables if variable in marked]
    for variable in set(asked).difference(known):
        known[variable] = bool(_chances_of_rows(Problem(network, ()), variable).any())
    return [variable for variable in asked if known[variable]]


def _chances_of_rows(problem: Problem, variable: int) -> Floats:
    """The posterior of each of the variable's impossible rows."""
    if not (parents := problem.network.parents[variable]):
        return np.ones(1)
    auto, options = prepare("auto", {"seed": 0}, "query", "solve")
    joint = auto.solve(replace(problem, groups=(parents,)), options)
    return joint.values.ravel()[list(problem.network.impossible_rows[variable])]
