"""The verb `decide`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bninfer.arrays import Floats
from bninfer.decisions.diagram import InfluenceDiagram, Order
from bninfer.decisions.induction import Optimum, Watcher, solve
from bninfer.decisions.outcomes import total_utility, utility_nodes
from bninfer.decisions.policy import Policy, first_best, utility_text
from bninfer.display import MOST_ROWS, Grid, Sheets
from bninfer.errors import ImpossibleEvidenceError, QueryError
from bninfer.inference.contradiction import explained
from bninfer.inference.impossible_rows import refuse_impossible_rows
from bninfer.inference.methods import Method, name_of, prepare, strategy_for
from bninfer.inference.query import checked_estimate, plain_question
from bninfer.labels import listing
from bninfer.model.network import Name, Network, checked_network
from bninfer.model.query import Evidence
from bninfer.model.results.posterior import Posterior
from bninfer.runner.options import Options, OptionValues
from bninfer.strategies.problem import Problem

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS = ("order", "method", "seconds", "memory", "workers", "seed", "progress")


def decide(
    network: Network,
    given: Evidence = None,
    do: Evidence = None,
    *,
    order: Order = None,
    method: Method = "auto",
    **options: Unpack[OptionValues],
) -> BestPolicy:
    """The policy of greatest expected utility, for the decisions that are not set. It is exact.

    Evidence is known to every decision. `order` lists the decisions in turn, where the arcs leave
    that open. The answer has `.expected_utility`, `.policy[name]`, `.network` and `.distribution`.

    >>> from bninfer import load
    >>> best = decide(load("oil_wildcatter"))
    >>> round(best.expected_utility, 6), best.policy["Test"]["best"].item()
    (22.5, 'yes')
    """
    diagram, checked = posed_diagram("decide", network, given, do, order, method, options)
    return BestPolicy(diagram, solved(diagram, checked), checked)


def posed_diagram(
    verb: str,
    network: Network,
    given: Evidence,
    do: Evidence,
    order: Order,
    method: Method,
    options: OptionValues,
) -> tuple[InfluenceDiagram, Options]:
    if strategy_for(method) not in map(strategy_for, ("auto", "elimination")):
        raise QueryError(
            f"{verb} works by elimination, in an order of its own, so it cannot take the method "
            f"{name_of(strategy_for(method))!r} as given. Any method applies to the .network of "
            "the answer to decide."
        )
    _, checked = prepare("elimination", options, verb, "solve", _OPTIONS)
    question = plain_question(verb, checked_network(network, verb), None, given, do)
    return InfluenceDiagram.of(question, order), checked


def solved(diagram: InfluenceDiagram, options: Options, watch: Watcher | None = None) -> Optimum:
    groups = tuple(utility.scope for utility in diagram.utilities.values())
    needed = (*groups, *(tuple(known) for known in diagram.learned))
    try:
        refuse_impossible_rows(replace(diagram.problem, groups=needed))
        return solve(diagram, options, watch)
    except ImpossibleEvidenceError as error:
        raise explained(error, Problem.of(diagram.question, joint=True)) from None


class BestPolicy:
    """The answer to `decide`. It prints as a table for each decision."""

    def __init__(self, diagram: InfluenceDiagram, solution: Optimum, options: Options) -> None:
        self.question = diagram.question
        self.expected_utility = solution.expected_utility
        self._diagram, self._choices = diagram, solution.choices
        self._budget: OptionValues = {"memory": options.memory, "workers": options.workers}

    @property
    def policy(self) -> Mapping[Any, pd.DataFrame]:
        """A DataFrame by decision, in the order in which they are taken.

        It has a row for each possible setting of what matters, a column with the expected utility
        of each option, and a column `best`: the best option, or a tuple of those that tie.
        """
        return _Frames(self.question.network, self.tables)

    @cached_property
    def tables(self) -> dict[str, Policy]:
        """The same as `policy`, in arrays."""
        diagram, tables = self._diagram, {}
        choices = [self._choices[decision] for decision in diagram.decisions]
        if not choices:
            return {}
        budget = Options.checked(self._budget)
        # With every option given some chance, what has none can never happen.
        problem = replace(diagram.problem, groups=tuple(c.options.values.scope for c in choices))
        chances = checked_estimate(problem, strategy_for("junction-tree"), budget).values
        for choice, cells in zip(choices, np.split(chances, problem.cell_starts()[1:])):
            shaped = cells.reshape(choice.options.values.table.shape)
            policy = Policy.of(diagram, choice, shaped)
            tables[policy.decision.name] = policy
        return tables

    @cached_property
    def network(self) -> Network:
        """The ordinary network in which each decision takes the first of its best options.

        What was set stays set, but evidence must be given again. Each utility is a variable whose
        states are the amounts that it can add to the total.
        """
        source, coded = self.question.network, self._diagram.problem.network
        nodes, scale = source.nodes(), self._diagram.scale
        tables: dict[int, tuple[tuple[int, ...], Floats]]
        tables = {v: ((), coded.tables[v]) for v in self.question.interventions}
        for decision, choice in self._choices.items():
            options = choice.options.values
            tables[decision] = options.scope[:-1], first_best(options, scale)
        for v, (parents, table) in tables.items():
            node = nodes[v]._replace(parents=[coded.names[p] for p in parents], table=table)
            nodes[v] = node._replace(details=replace(node.details, kind="chance"))
        return Network.from_nodes([*nodes, *utility_nodes(source)], source.name, source.description)

    @cached_property
    def distribution(self) -> Posterior:
        """The distribution of the total utility under the policy, with `.std()` and the like."""
        return total_utility(self.question, self.network, self._budget)

    def grids(self) -> list[Grid]:
        title = f"{self.question.titled('Expected utility')}: {utility_text(self.expected_utility)}"
        return [Grid(title, (), ()), *(policy.grid() for policy in self.tables.values())]

    def to_dict(self) -> dict[str, Any]:
        policies = {
            name: {
                "given": [variable.name for variable in policy.given],
                "options": list(policy.decision.states),
                "left_out": policy.left_out,
                "rows": [dict(zip(("given", "utilities", "best"), row)) for row in policy.rows()],
            }
            for name, policy in self.tables.items()
        }
        return {"expected_utility": self.expected_utility, "policy": policies}

    def latex(self) -> str:
        return Sheets(self.grids()).latex()

    def __repr__(self) -> str:
        return "\n\n".join(grid.text(MOST_ROWS) for grid in self.grids())

    def _repr_html_(self) -> str:
        return Sheets(self.grids())._repr_html_()


class _Frames(Mapping[Any, "pd.DataFrame"]):
    """Policies as DataFrames, found as variables are."""

    def __init__(self, network: Network, policies: dict[str, Policy]) -> None:
        self._network, self._policies = network, policies

    def __getitem__(self, decision: Name) -> pd.DataFrame:
        name = self._network[decision].name
        if name not in self._policies:
            names = listing(list(self._policies)) or "none"
            raise QueryError(f"{name} is not a decision that was left open. Those are: {names}.")
        return self._policies[name].to_pandas()

    def __contains__(self, decision: object) -> bool:
        return getattr(decision, "name", decision) in self._policies

    def __iter__(self) -> Iterator[str]:
        return iter(self._policies)

    def __len__(self) -> int:
        return len(self._policies)

    def __repr__(self) -> str:
        return "\n\n".join(policy.grid().text() for policy in self._policies.values())
