"""What a reader has found of a dynamic network, and what a writer needs of one."""

from collections.abc import Sequence

from bninfer.errors import FormatError, ModelError
from bninfer.formats.networks.draft import Draft, Family, Place
from bninfer.formats.networks.renaming import Spelling, respelt
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.lags import lagged_name, previous


class Timeline:
    """The draft of the first step, with its variables declared, and one of the later steps.

    `later` gets a table only for the variables that have another one than in the first step.
    """

    def __init__(self, first: Draft, steps: int | None) -> None:
        self.first, self.later, self.steps = first, first.copy(), steps
        self.later.details.clear()  # The first step has them.
        self.static: set[str] = set()
        self.final: set[str] = set()
        self._changing: set[str] = set()

    def in_same_step(self, child: str, parents: Sequence[str], at: Place) -> list[str]:
        try:
            return [parent for parent in parents if lagged_name(parent) is None]
        except ModelError as error:
            raise self.first.fault(at, f"among the parents of {child}, {error}") from None

    def family(self, child: str, parents: Sequence[str], at: Place, is_gate: bool) -> Family:
        """`Draft.family` for the later steps, whose parents may be such as `Rain[t-1]`."""
        names, now = [], set(self.in_same_step(child, parents, at))
        for parent in parents:
            if parent not in now:
                source = self.first.family(str(lagged_name(parent)), [], at).child
                parent = previous(source)
                if parent not in self.later.states:
                    kind = "utility" if self.first.are_utilities([source]) else "chance"
                    self.later.declare(parent, self.first.states[source], at, kind)
            names.append(parent)
        family = self.later.family(child, names, at, is_gate)
        self._changing.add(family.child)
        return family

    def network(self, default_name: str) -> DynamicNetwork:
        first = self.first.network(default_name)
        for name, states in self.later.states.items():
            if name not in self._changing:
                table = 0.0 if self.later.are_utilities([name]) else None
                self.later.fill(Family(name, [], (len(states),), 0), table)
        nodes = [
            x for x in self.later.network(default_name).all_nodes() if x.name in self._changing
        ]
        try:
            return DynamicNetwork.from_steps(first, nodes, self.static, self.final, self.steps)
        except ModelError as error:
            raise FormatError(str(error)) from None


def respelt_steps(
    network: DynamicNetwork, spelling: Spelling
) -> tuple[DynamicNetwork, list[tuple[str, str]]]:
    """`respelt` for a dynamic network."""
    first, changes = respelt(network.first, spelling)
    if not changes:
        return network, changes
    names = {old.name: new.name for old, new in zip(network.first.all_nodes(), first.all_nodes())}
    names |= {previous(old): previous(new) for old, new in names.items()}
    transitions = [
        node._replace(name=names[node.name], parents=[names[parent] for parent in node.parents])
        for node in network.transitions()
    ]
    static, final = ([names[name] for name in x] for x in (network.static, network.final))
    return DynamicNetwork.from_steps(first, transitions, static, final, network.steps), changes
