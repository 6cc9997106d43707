"""Running a list of sums of products, for many particles side by side, one in each lane.

Each product multiplies its operands into a table of `rows` by `terms` cells, and sums each row.
The sums are kept as a message, or give the chances with which a variable is drawn.
"""

from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import step
from bninfer.jit.numbers import log
from bninfer.jit.random import random_bits, uniform
from bninfer.strategies.sampling.draw import pick
from bninfer.strategies.sampling.lookup import exp_of_nonpositive, lane_step

# What is done with a product's sums. To weigh is to pass a message, and keep its total as well.
PASS, WEIGH, DRAW = range(3)
# Where an operand's numbers come from.
PRIOR, FINDING, MESSAGE = range(3)


class Products(NamedTuple):
    # Action, first operand, stop, rows, terms, the message's start or the variable, and in logs.
    products: Ints
    # Source, its start, its start in `places`, and its first and stop in `contexts`.
    operands: Ints
    contexts: Ints  # a variable that is held at the particle's state, and its stride
    places: Ints  # for each cell of a product, where it lies in an operand
    entries: Floats


class Population(NamedTuple):
    """Particles, and room to work. The last axis of each array is the lane."""

    states: Array
    weights: Floats
    messages: Floats
    table: Floats
    offsets: Array
    numbers: Floats
    scales: Floats  # the part of `log_totals` whose logarithm is still to be taken
    log_totals: Floats


@step(_nrt=False)
def run_products(
    plan: Products, first: int, stop: int, noise: float, stream: np.uint64, room: Population
) -> None:
    """Each finding `f` counts as `f + noise * (1 - f)`. `room.log_totals` gets what is weighed."""
    table, numbers, lanes = room.table, room.numbers, len(room.weights)
    for lane in range(lanes):
        room.scales[lane], room.log_totals[lane] = 1.0, 0.0
    for index in range(first, stop):
        product = plan.products[index]
        action, rows, terms, target = product[0], product[3], product[4], product[5]
        _multiply(plan, product, noise, room)
        for row in range(rows * (terms > 1)):
            for lane in range(lanes):
                numbers[lane] = table[row * terms, lane]
            for cell in range(row * terms + 1, (row + 1) * terms):
                for lane in range(lanes):
                    numbers[lane] += table[cell, lane]
            for lane in range(lanes):
                table[row, lane] = numbers[lane]
        if action == DRAW:
            own = random_bits(stream, index)
            for lane in range(lanes):
                numbers[lane] = uniform(own, lane)
            pick(table, rows, numbers, lanes, room.states[target])
        else:
            _keep_message(room, rows, target, action == WEIGH)
    for lane in range(lanes):
        room.log_totals[lane] += log(room.scales[lane])


@lane_step
def _multiply(plan: Products, product: Ints, noise: float, room: Population) -> None:
    table, numbers, offsets, lanes = room.table, room.numbers, room.offsets, len(room.weights)
    cells, in_logs = product[3] * product[4], product[6]
    for cell in range(cells):
        for lane in range(lanes):
            table[cell, lane] = 0.0 if in_logs else 1.0
    for index in range(product[1], product[2]):
        operand = plan.operands[index]
        source, is_alike = operand[0], operand[3] == operand[4]
        floor = noise if source == FINDING else 0.0
        for lane in range(lanes):
            offsets[lane] = 0
        for axis in range(operand[3], operand[4]):
            codes, stride = room.states[plan.contexts[axis, 0]], np.uint32(plan.contexts[axis, 1])
            for lane in range(lanes):
                offsets[lane] += np.uint32(codes[lane]) * stride
        for cell in range(cells):
            start = operand[1] + plan.places[operand[2] + cell]
            values, row = numbers, table[cell]
            if source == MESSAGE and is_alike:
                values = room.messages[start]
            elif source == MESSAGE:
                for lane in range(lanes):
                    numbers[lane] = room.messages[start + offsets[lane], lane]
            elif is_alike:
                entry = plan.entries[start]
                for lane in range(lanes):
                    numbers[lane] = entry
            else:
                shifted = plan.entries[start:]
                for lane in range(lanes):
                    numbers[lane] = shifted[offsets[lane]]
            if in_logs:
                for lane in range(lanes):
                    row[lane] += log(floor + (1 - floor) * values[lane])
            else:
                for lane in range(lanes):
                    row[lane] *= floor + (1 - floor) * values[lane]
    if in_logs:
        for lane in range(lanes):
            largest = -1e300
            for cell in range(cells):
                largest = max(largest, table[cell, lane])
            for cell in range(cells):
                table[cell, lane] = exp_of_nonpositive(table[cell, lane] - largest)
            room.log_totals[lane] += largest if product[0] == WEIGH else 0.0


@lane_step
def _keep_message(room: Population, rows: int, start: int, weighs: bool) -> None:
    """A message is scaled to sum to one, so that a long chain of them cannot underflow."""
    table, totals, scales, lanes = room.table, room.numbers, room.scales, len(room.weights)
    for lane in range(lanes):
        totals[lane] = table[0, lane]
    for row in range(1, rows):
        for lane in range(lanes):
            totals[lane] += table[row, lane]
    if weighs:
        extreme = 0
        for lane in range(lanes):
            scales[lane] *= totals[lane]
            extreme += (scales[lane] < 1e-100) | (scales[lane] > 1e100)
        for lane in range(lanes * (extreme > 0)):
            room.log_totals[lane] += log(scales[lane])
            scales[lane] = 1.0
    for lane in range(lanes):
        totals[lane] = 1 / max(totals[lane], 1e-300)
    for row in range(rows):
        for lane in range(lanes):
            room.messages[start + row, lane] = table[row, lane] * totals[lane]
