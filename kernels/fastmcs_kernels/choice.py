"""Which real rows a synthetic row is made from."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.jit import Array, Out, hot, kernel, prange, serial_kernel, signed
from fastmcs_kernels.random import substream, uniform

PARENT, PARTNER, CREDITED, DONOR = range(4)
_BLOCK = 2048


class Choice(NamedTuple):
    """How to choose among the m rows of a class. Row numbers from m on are not of the class."""

    key: int
    #: (m,) each: Walker's alias table of the parents' weights. Empty for equal weights.
    threshold: Array
    alias: Array
    #: (m, k) int64: each parent's partners, or -1 for none.
    partners: Array
    #: (m,) int64: how many of them may be drawn. Empty for all.
    n_partners: Array
    #: (m, k, 2): each pair's lowest and highest step. Empty for 0 and 1.
    steps: Array
    #: (m,) int64: the partner in border interpolation, or -1. Empty without any.
    border: Array


@serial_kernel
def _build_alias(threshold: Out, alias: Out, stack: Out) -> None:
    # Vose's method. Light rows stack up from the left of `stack`, heavy ones from the right.
    n_light, heavy = 0, len(stack)
    for i in range(len(stack)):
        alias[i] = i
        if threshold[i] < 1.0:
            stack[n_light] = i
            n_light += 1
        else:
            heavy -= 1
            stack[heavy] = i
    while n_light > 0 and heavy < len(stack):
        light, giver = stack[n_light - 1], stack[heavy]
        alias[light] = giver
        threshold[giver] -= 1.0 - threshold[light]
        if threshold[giver] < 1.0:
            stack[n_light - 1] = giver
            heavy += 1
        else:
            n_light -= 1


def alias_table(weights: Array) -> tuple[Array, Array]:
    """The `threshold` and `alias` that draw each row in proportion to its weight."""
    threshold = weights * (len(weights) / weights.sum(dtype=np.float64))
    alias = np.empty(len(weights), np.int64)
    _build_alias(threshold, alias, np.empty_like(alias))
    return threshold, alias


@hot
def choose(choice: Choice, first: int, count: int, rows: Array, steps: Array, at: int) -> None:
    """Choose for `count` synthetic rows from number `first`, and write from column `at`.

    `rows` is (4, n): the PARENT, its PARTNER, the CREDITED partner (the border's, if it has one)
    and the DONOR.
    """
    m, k = choice.partners.shape
    parent_key, partner_key = substream(choice.key, 0), substream(choice.key, 1)
    step_key = substream(choice.key, 2)
    for i in range(count):
        position = uniform(parent_key, first + i) * m
        parent = min(int(position), m - 1)
        if choice.alias.size and position - parent >= choice.threshold[parent]:
            parent = choice.alias[parent]
        options = choice.n_partners[parent] if choice.n_partners.size else k
        slot = min(int(uniform(partner_key, first + i) * options), k - 1)
        partner = credited = choice.partners[parent, slot]
        if choice.border.size and choice.border[parent] >= 0:
            credited = choice.border[parent]
        step = uniform(step_key, first + i)
        if choice.steps.size:
            low = choice.steps[parent, slot, 0]
            step = low + step * (choice.steps[parent, slot, 1] - low)
        step = step if credited >= 0 else 0.0
        rows[PARENT, at + i] = parent
        rows[PARTNER, at + i] = partner if partner >= 0 else parent
        rows[CREDITED, at + i] = credited
        rows[DONOR, at + i] = credited if (step > 0.5) & (credited < m) else parent
        steps[at + i] = step


@kernel
def _choose_all(choice: Choice, start: int, rows: Out, steps: Out) -> None:
    for block in prange(-(-steps.size // _BLOCK)):
        at = signed(block) * _BLOCK
        choose(choice, start + at, min(_BLOCK, steps.size - at), rows, steps, at)


def choices(choice: Choice, start: int, stop: int) -> tuple[Array, Array]:
    """The (4, n) rows and the steps that `choose` gives synthetic rows `start` to `stop`."""
    rows, steps = np.empty((4, stop - start), np.int64), np.empty(stop - start)
    _choose_all(choice, start, rows, steps)
    return rows, steps
