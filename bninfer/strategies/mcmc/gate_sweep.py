"""Gibbs and Metropolis updates of single variables, in a network with wide gates.

Each gate keeps its parents' loads in a binary tree of sums, so an update reads and writes one path
of it. A running total would be shorter, but taking a load back out loses the small ones beside it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints, offsets
from bninfer.jit.compile import kernel, step
from bninfer.jit.interpret import sized
from bninfer.runner.costs import GATE_LINK
from bninfer.strategies.gates.loads import (
    Loads,
    WideGates,
    add_input,
    clear_loads,
    is_gate,
    log_chance,
)
from bninfer.strategies.mcmc.blankets import (
    Sites,
    SiteScratch,
    SiteSweep,
    blanket_log_weights,
    new_scratch,
    pack_sites,
)
from bninfer.strategies.mcmc.metropolis import decide
from bninfer.strategies.mcmc.transitions import CHAIN_LANES, Lanes, record, scanned, start_sweep
from bninfer.strategies.potentials import Potential
from bninfer.strategies.sampling.draw import exponentiate, fill_uniforms, pick
from bninfer.strategies.sampling.lookup import lane_step


class LoadTrees(NamedTuple):
    """Node 1 of a tree is its root, node `i` sums `2 i` and `2 i + 1`, and the inputs are last."""

    loads: Loads
    gates: Ints  # those that the chains hold
    row_starts: Ints  # by variable: where its tree starts in the sums, with a row a node and level
    link_starts: Ints  # by variable: its links, one to each gate that it is a parent of
    link_gates: Ints
    link_places: Ints  # among all inputs


class GateScratch(NamedTuple):
    """Loads, with a column a lane."""

    sums: Floats  # all the trees
    others: Floats  # of one gate's parents but one
    trial: Floats  # the same, with a state of that one


@kernel(_nrt=False)
def gate_sweeps(
    sites: Sites,
    trees: LoadTrees,
    proposes: bool,
    random_scan: bool,
    lanes: Lanes,
    first: int,
    recorded: Ints,
    history: Array,
    scratch: SiteScratch,
    room: GateScratch,
) -> None:
    """One sweep for each snapshot of `history`: of Metropolis if it `proposes`, or of Gibbs."""
    states, weights, count = lanes.states, scratch.weights, len(sites.variables)
    for gate in trees.gates:
        for place in range(trees.loads.input_starts[gate], trees.loads.input_starts[gate + 1]):
            _store(trees, gate, place, states, room.sums)
    for sweep in range(len(history)):
        start_sweep(lanes.streams, first + sweep, scratch.streams)
        for update in range(count):
            site = scanned(update, count, random_scan, scratch.streams)
            variable = sites.variables[site]
            codes, size = states[variable], np.uint32(sites.blankets.sizes[variable])
            blanket_log_weights(sites, site, states, scratch)
            _add_gates(trees, variable, int(size), states, weights, room)
            fill_uniforms(scratch.streams, 3 * update, CHAIN_LANES, scratch.uniforms)
            if proposes:
                for lane in range(CHAIN_LANES):
                    new = scratch.proposals[lane] = np.uint32(scratch.uniforms[lane] * size)
                    weights[0, lane] = weights[new, lane] - weights[codes[lane], lane]
                fill_uniforms(scratch.streams, 3 * update + 1, CHAIN_LANES, scratch.uniforms)
                decide(sites, site, states, scratch, lanes.moves)
            else:
                exponentiate(weights, size, CHAIN_LANES)
                pick(weights, int(size), scratch.uniforms, CHAIN_LANES, codes)
            for link in range(trees.link_starts[variable], trees.link_starts[variable + 1]):
                _store(trees, trees.link_gates[link], trees.link_places[link], states, room.sums)
        record(states, recorded, history[sweep])


@lane_step
def _add_gates(
    trees: LoadTrees, variable: int, size: int, states: Array, weights: Floats, room: GateScratch
) -> None:
    """Add to `weights[state]` the log chances of the gates in the variable's Markov blanket."""
    loads = trees.loads
    if is_gate(loads, variable):
        root = room.sums[_row(trees, variable, 1) :]
        for state in range(size):
            for lane in range(CHAIN_LANES):
                weights[state, lane] += log_chance(loads, variable, state, root, lane)
    for link in range(trees.link_starts[variable], trees.link_starts[variable + 1]):
        gate, place = trees.link_gates[link], trees.link_places[link]
        codes, width = states[gate], loads.widths[gate]
        _sum_others(trees, gate, place, room)
        for state in range(size):
            for level in range(width):
                own = loads.loads[loads.load_starts[place] + state * width + level]
                for lane in range(CHAIN_LANES):
                    room.trial[level, lane] = room.others[level, lane] + own
            for lane in range(CHAIN_LANES):
                weights[state, lane] += log_chance(loads, gate, codes[lane], room.trial, lane)


@lane_step
def _row(trees: LoadTrees, gate: int, node: int) -> int:
    return int(trees.row_starts[gate] + node * trees.loads.widths[gate])


@lane_step
def _leaf(loads: Loads, gate: int, place: int) -> int:
    return int(loads.input_starts[gate + 1] - 2 * loads.input_starts[gate] + place)


@lane_step
def _sum_others(trees: LoadTrees, gate: int, place: int, room: GateScratch) -> None:
    """The siblings on the way from an input to the root hold every other input once."""
    clear_loads(trees.loads, gate, CHAIN_LANES, room.others)
    node = _leaf(trees.loads, gate, place)
    while node > 1:
        sibling = room.sums[_row(trees, gate, node ^ 1) :]
        for level in range(trees.loads.widths[gate]):
            for lane in range(CHAIN_LANES):
                room.others[level, lane] += sibling[level, lane]
        node //= 2


@step(_nrt=False)
def _store(trees: LoadTrees, gate: int, place: int, states: Array, sums: Floats) -> None:
    """Write an input's loads into its leaf, and add up again the nodes above it."""
    node, width = _leaf(trees.loads, gate, place), trees.loads.widths[gate]
    leaf = sums[_row(trees, gate, node) :]
    clear_loads(trees.loads, gate, CHAIN_LANES, leaf)
    add_input(trees.loads, gate, place, states, CHAIN_LANES, leaf)
    while node > 1:
        node //= 2
        total, halves = sums[_row(trees, gate, node) :], sums[_row(trees, gate, 2 * node) :]
        for level in range(width):
            for lane in range(CHAIN_LANES):
                total[level, lane] = halves[level, lane] + halves[width + level, lane]


@dataclass(frozen=True)
class GateSweep:
    """The transition that updates every site, by its tables and its gates."""

    tables: SiteSweep
    trees: LoadTrees
    proposes: bool

    @property
    def cost(self) -> float:
        links = np.diff(self.trees.link_starts)[self.tables.sites.variables]
        return self.tables.cost + GATE_LINK * float(links @ self.tables.sizes)

    @property
    def holding_time(self) -> int:
        return self.tables.most_states if self.proposes else 1

    @property
    def nbytes(self) -> int:
        return self.tables.nbytes + sum(array.nbytes for array in self.trees[1:])

    def advance(self, lanes: Lanes, first: int, recorded: Ints, history: Array) -> None:
        others, trial = np.empty((2, self.trees.loads.widths.max(), CHAIN_LANES))
        room = GateScratch(np.zeros((self.trees.row_starts[-1], CHAIN_LANES)), others, trial)
        plan = self.tables.sites, self.trees, self.proposes, self.tables.random_scan
        scratch = new_scratch(self.tables.most_states)
        sweeps = sized(gate_sweeps, len(history) * CHAIN_LANES * self.cost)
        sweeps(*plan, lanes, first, recorded, history, scratch, room)


def plan_gate_sweep(
    wide: WideGates,
    variables: list[int],
    sites: list[int],
    factors: list[Potential],
    *,
    proposes: bool,
    random_scan: bool,
) -> GateSweep:
    """A sweep over `sites`, under the gates among `variables` and the rest's `factors`."""
    loads, count = wide.loads, len(wide.rest.sizes)
    inputs, is_held = np.diff(loads.input_starts), np.isin(np.arange(count), variables)
    owners = np.repeat(np.arange(count), inputs)
    places = np.flatnonzero(is_held[owners])
    places = places[np.argsort(loads.parents[places], kind="stable")]
    trees = LoadTrees(
        loads,
        np.flatnonzero(is_held * inputs),
        offsets(2 * is_held * inputs * loads.widths),
        offsets(np.bincount(loads.parents[places], minlength=count)),
        owners[places],
        places,
    )
    packed = pack_sites(sites, factors, wide.rest.sizes, tabulate=False)
    return GateSweep(SiteSweep(packed, random_scan), trees, proposes)
