"""Which real rows a synthetic row is made from."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.jit import Array, Out, hot, kernel, prange, serial_kernel, signed
from fastmcs_kernels.random import fill_uniforms, substream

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
    parents, partners = rows[PARENT, at : at + count], rows[PARTNER, at : at + count]
    credited, donors = rows[CREDITED, at : at + count], rows[DONOR, at : at + count]
    uniforms = steps[at : at + count]
    # Short loops with no branch on random data: each one vectorises, or overlaps its cache misses.
    fill_uniforms(substream(choice.key, 0), first, uniforms)
    for i in range(count):
        parents[i] = min(int(uniforms[i] * m), m - 1)
    if choice.alias.size:
        for i in range(count):
            row = parents[i]
            moves = uniforms[i] * m - row >= choice.threshold[row]
            parents[i] = row + moves * (choice.alias[row] - row)
    fill_uniforms(substream(choice.key, 1), first, uniforms)
    slots = donors
    for i in range(count):
        options = choice.n_partners[parents[i]] if choice.n_partners.size else k
        slots[i] = min(int(uniforms[i] * options), k - 1)
    for i in range(count):
        partners[i] = credited[i] = choice.partners[parents[i], slots[i]]
    if choice.border.size:
        for i in range(count):
            border = choice.border[parents[i]]
            credited[i] += (border >= 0) * (border - credited[i])
    fill_uniforms(substream(choice.key, 2), first, uniforms)
    if choice.steps.size:
        for i in range(count):
            low, high = choice.steps[parents[i], slots[i]]
            uniforms[i] = low + uniforms[i] * (high - low)
    for i in range(count):
        parent, partner = parents[i], credited[i]
        uniforms[i] *= partner >= 0
        donors[i] = parent + ((uniforms[i] > 0.5) & (partner < m)) * (partner - parent)
        partners[i] += (partners[i] < 0) * (parent + 1)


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
