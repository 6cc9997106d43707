"""Drawing sequences from a dynamic network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bninfer.arrays import Array, Ints, StateCode
from bninfer.dynamic.path import categorical
from bninfer.dynamic.protocol import CodedSteps, Tracking, runs
from bninfer.dynamic.sequences import checked_dynamic, chosen_targets
from bninfer.jit.compile import kernel
from bninfer.jit.interpret import sized
from bninfer.jit.lanes import each_lane
from bninfer.model.dynamic import DynamicNetwork
from bninfer.runner import costs
from bninfer.runner.memory import require_memory
from bninfer.runner.options import Options, refuse_others, whole_number
from bninfer.strategies.forward.plan import plan_forward
from bninfer.strategies.forward.steps import (
    LANES,
    ForwardModel,
    SampleBatch,
    draw_given_parents,
    new_batch,
    start_samples,
)
from bninfer.strategies.gates.spelling import spelled_network
from bninfer.strategies.problem import Problem
from bninfer.strategies.sampling.draw import fill_uniforms

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS = ("targets", "sequences", "seed", "memory", "workers", "progress")


def sample_sequences(
    network: DynamicNetwork, n: int, targets: Any, many: int | None, values: dict[str, Any]
) -> pd.DataFrame:
    """`n` steps. With `many`, that many sequences of them, indexed by sequence and step."""
    import pandas as pd

    refuse_others("sample of a dynamic network", values, _OPTIONS)
    options = Options.checked({name: values.get(name) for name in _OPTIONS[2:]})  # type: ignore[arg-type]
    length = whole_number("n", n, least=0)
    count = 1 if many is None else whole_number("sequences", many)
    chosen = chosen_targets(checked_dynamic(network, "sample"), targets)
    size = count * length * (5 * len(chosen) + 16)
    require_memory(size, options, f"A table of {count * length:,} rows", "Draw fewer sequences.")
    states = _draw(Tracking(CodedSteps.of(network), (), chosen), length, count, options)
    index: pd.Index = pd.RangeIndex(length, name="step")
    if many is not None:
        index = pd.MultiIndex.from_product([range(count), index], names=["sequence", "step"])
    variables = network.variables
    columns = {variables[v].name: categorical(network, v, own) for v, own in zip(chosen, states)}
    frame = pd.DataFrame(columns, index=index, copy=False)
    frame.attrs["seed"] = options.seed
    return frame


def _draw(tracking: Tracking, length: int, count: int, options: Options) -> Array:
    """`states[target, row]`, with the sequences end to end."""
    steps, models = tracking.steps, []
    for own, given in (
        (steps.first, set()),
        (steps.later, {*steps.static, *steps.previous.values()}),
    ):
        network = spelled_network(own, tracking.relevant)
        drawn = network.ancestors(tracking.relevant) - given
        order = np.array([v for v in network.order if v in drawn], np.int64)
        models.append(plan_forward(Problem(network, ()), False).model._replace(order=order))
    batch = new_batch(max(models, key=lambda model: len(model.clamped)))
    lagged = np.array(list(steps.previous.items()), np.int64).reshape(-1, 2)
    states = np.empty((len(tracking.targets), count, length), StateCode)
    job = models[0], models[1], batch, lagged, np.array(tracking.targets, np.int64), options.key(0)
    turns, size, lanes = length * -(-count // LANES), len(batch.states), min(count, LANES)
    run = sized(draw_steps, turns * size * (30 + lanes / 4))
    for first, stop in runs(turns, costs.FORWARD_VARIABLE * size * (10 + lanes), options):
        run(*job, first, stop, states)
    return states.reshape(len(states), count * length)


@kernel(_nrt=False)
def draw_steps(
    opening: ForwardModel,
    later: ForwardModel,
    batch: SampleBatch,
    lagged: Ints,
    targets: Ints,
    key: np.uint64,
    first: int,
    stop: int,
    states: Array,
) -> None:
    """Fill `states[target, sequence, step]`. A turn is one step of a batch of sequences."""
    (count, length), current = states.shape[1:], batch.states
    for turn in range(first, stop):
        start, now = turn // length * LANES, turn % length
        lanes, model = min(LANES, count - start), later if now else opening
        if now == 0:
            start_samples(batch, key, start, lanes)
        else:
            for pair in range(len(lagged)):
                for lane in each_lane(lanes):
                    current[lagged[pair, 1], lane] = current[lagged[pair, 0], lane]
        for variable in model.order:
            fill_uniforms(batch.streams, now * len(current) + variable, lanes, batch.uniforms)
            draw_given_parents(model, variable, batch, lanes)
        for column in range(len(targets)):
            for lane in each_lane(lanes):
                states[column, start + lane, now] = current[targets[column], lane]
