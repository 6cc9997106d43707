"""A density with its bounds and moves: the job that advances any chains, on any worker."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.errors import ModelError, QueryError
from bninfer.jit.interpret import sized
from bninfer.montecarlo.combined import Scheme
from bninfer.montecarlo.functions import PointFunction, callback
from bninfer.montecarlo.moves.density import HEADER, REJECT, Bounds, Target
from bninfer.montecarlo.moves.loop import advance
from bninfer.montecarlo.moves.own_proposal import Gibbs, Proposal
from bninfer.montecarlo.moves.walkers import LANGEVIN, SLICE, USERS_OWN, MovePlan, Scratch, Walkers
from bninfer.montecarlo.space import is_inside
from bninfer.runner.costs import PYTHON_PROPOSAL


class Leg(NamedTuple):
    """Some steps of some chains."""

    walkers: Walkers
    rngs: list[np.random.Generator]  # one a chain, if any move is the user's own
    program: MovePlan
    first: int
    draws: int
    thin: int = 1
    power: float = 1.0


@dataclass(frozen=True)
class Model:
    density: PointFunction
    gradient: PointFunction | None
    space: Bounds
    scheme: Scheme
    blocks: list[Ints]
    has_density: bool  # without one, `density` is `flat`

    @staticmethod
    def checked(
        density: PointFunction,
        gradient: PointFunction | None,
        space: Bounds,
        scheme: Scheme,
        has_density: bool = True,
    ) -> Model:
        blocks = [move.coordinates(len(space.low)) for move in scheme.moves]
        kinds = {move.kind for move in scheme.moves}
        if idle := sorted(set(range(len(space.low))).difference(*blocks)):
            raise QueryError(f"No move changes the coordinates {idle}. Put them in a block.")
        if gradient is not None and LANGEVIN not in kinds:
            raise QueryError(f"The method {scheme.name!r} cannot honour gradient=; use 'mala'.")
        if density.discrete and kinds != {USERS_OWN}:
            raise QueryError("With discrete=True, every move must be a Proposal or Gibbs.")
        if not has_density and not all(isinstance(m, Gibbs) for m in scheme.moves):
            raise QueryError("Only Gibbs moves can do without a log-density.")
        if USERS_OWN in kinds and np.any(space.boundary != REJECT):
            raise QueryError(
                "A Proposal or Gibbs move takes only boundary='reject'. Wrap or mirror inside it."
            )
        return Model(density, gradient, space, scheme, blocks, has_density)

    @property
    def dimensions(self) -> int:
        return len(self.space.low)

    @property
    def cost(self) -> float:
        """A guess at the nanoseconds of one step of one chain."""
        costs = []
        for move, block in zip(self.scheme.moves, self.blocks):
            evaluations = {SLICE: 5 * len(block), LANGEVIN: 2 if self.gradient else len(block) + 1}
            own_work = PYTHON_PROPOSAL if move.kind == USERS_OWN else 2 * len(block) ** 2
            costs.append(evaluations.get(move.kind, 1) * self.density.cost + own_work)
        return float(np.sum(self.scheme.chances @ costs))

    def walkers(self, points: Floats, cursors: Array) -> Walkers:
        by_move = len(points), len(self.blocks)
        return Walkers(
            position=points.copy(),
            log_density=self.density(points)[:, 0].copy(),
            cursor=cursors,
            slope=np.zeros_like(points),
            slope_of=np.full(len(points), -1),
            scale=np.ones(by_move),
            tried=np.zeros(by_move, np.int64),
            accepted=np.zeros(by_move, np.int64),
        )

    def __call__(self, leg: Leg) -> tuple[Walkers, list[np.random.Generator], Floats]:
        """The chains after the leg, and `[chain, draw]`: each point followed by its log-density."""
        # Copies, so that a leg which a cluster runs twice starts from the same place, and so that
        # arrays which arrive read-only do not compile the kernel anew.
        walkers, rngs, program, space = copy.deepcopy((*leg[:3], self.space))
        chains, dimensions = walkers.position.shape
        scratch = _scratch(chains, dimensions)
        buffer = np.zeros(HEADER + 2 * chains * dimensions)
        errors: list[BaseException] = []

        def propose() -> None:
            self._propose(int(buffer[0]), walkers, scratch, rngs)

        example = np.clip(walkers.position[0], space.low, space.high)
        density = self.density.native(buffer, example, errors)
        target = Target(
            density,
            self.gradient.native(buffer, example, errors) if self.gradient else density,
            callback(propose, errors),
            self.gradient is not None,
            buffer,
            space,
            float(leg.power),
        )
        draws = np.empty((chains, leg.draws, dimensions + 1))
        turns = 100 * draws.size * leg.thin * len(program.turns)
        run = advance if self.density.is_compiled else sized(advance, turns)
        try:
            run(program, target, walkers, scratch, leg.first, leg.thin, draws)
        except InterruptedError:
            raise (errors[0] if errors else self._fault(buffer)) from None
        return walkers, rngs, draws

    def _propose(self, number: int, walkers: Walkers, scratch: Scratch, rngs: list[Any]) -> None:
        move = self.scheme.moves[number]
        assert isinstance(move, Proposal)
        olds = walkers.position.astype(np.int64 if self.density.discrete else float)
        news = [move.propose(old, self.blocks[number], rng) for old, rng in zip(olds, rngs)]
        scratch.proposed[:] = news
        for chain in np.flatnonzero(is_inside(self.space, scratch.proposed)).tolist():
            scratch.log_hastings[chain] = move.log_hastings(news[chain], olds[chain])

    def _fault(self, buffer: Floats) -> Exception:
        """Why a kernel stopped, found by asking its last question again."""
        points = self.density.request(buffer)[0].copy()
        try:
            self.density(points)
            if self.gradient is not None:
                self.gradient(points)
        except Exception as error:
            return error
        return ModelError(
            f"{self.density.name} failed at one of the points {points.tolist()}, but not when "
            "asked again. It must depend on its point alone."
        )


def flat(points: Floats) -> Floats:
    """The log-density of a chain that needs none."""
    return np.zeros(len(points))


def _scratch(chains: int, dimensions: int) -> Scratch:
    return Scratch(
        proposed=np.zeros((chains, dimensions)),
        proposed_density=np.zeros(chains),
        log_hastings=np.zeros(chains),
        wanted=np.zeros(chains, bool),
        jump=np.zeros((chains, dimensions)),
        proposed_slope=np.zeros((chains, dimensions)),
        nearby=np.zeros((chains, dimensions)),
        nearby_density=np.zeros(chains),
        level=np.zeros(chains),
        edges=np.zeros((chains, 2)),
        reach=np.zeros((chains, 2), np.int64),
    )
