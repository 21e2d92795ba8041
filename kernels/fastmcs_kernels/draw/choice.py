"""Which real rows a synthetic row is made from."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.runtime.jit import (
    Array,
    Out,
    hot,
    inline,
    kernel,
    prange,
    read_only,
    serial_kernel,
    signed,
)
from fastmcs_kernels.runtime.random import fill_uniforms, substream

PARENT, PARTNER, CREDITED, TICKET = range(4)
#: A synthetic row is drawn from its ticket: its number, plus REDRAW for each time that it was
#: drawn before. The number alone picks the parent. From COPY on, the row is a copy of its parent.
REDRAW, MOST_DRAWS = 2**40, 8
COPY = MOST_DRAWS * REDRAW
_NO_TICKETS = read_only(np.empty(0, np.int64))
_BLOCK = 2048


class Choice(NamedTuple):
    """How to choose among the m rows of a class. Row numbers from m on are not of the class."""

    key: int
    #: (m,) each: Walker's alias table of the parents' weights. Empty for equal weights.
    threshold: Array
    alias: Array
    #: (m, k) int32: each parent's partners, or -1 for none.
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


@inline
def next_run(tickets: Array, first: int, most: int) -> tuple[int, int]:
    """The ticket of row `first`, and how many of the `most` rows from there count up from it."""
    if not tickets.size:
        return first, most
    count = 1
    while count < most and tickets[first + count] == tickets[first] + count:
        count += 1
    return tickets[first], count


@hot
def choose(choice: Choice, first: int, count: int, rows: Array, steps: Array, at: int) -> None:
    """Choose for `count` synthetic rows from the ticket `first`, and write from column `at`.

    `rows` is (4, n): the PARENT, its PARTNER, the CREDITED partner (the border's, if it has one)
    and the TICKET.
    """
    m, k = choice.partners.shape
    parents, partners = rows[PARENT, at : at + count], rows[PARTNER, at : at + count]
    credited, tickets = rows[CREDITED, at : at + count], rows[TICKET, at : at + count]
    uniforms = steps[at : at + count]
    # Short loops with no branch on random data: each one vectorises, or overlaps its cache misses.
    fill_uniforms(substream(choice.key, 0), first % REDRAW, uniforms)
    for i in range(count):
        parents[i] = min(int(uniforms[i] * m), m - 1)
    if choice.alias.size:
        for i in range(count):
            row = parents[i]
            moves = uniforms[i] * m - row >= choice.threshold[row]
            parents[i] = row + moves * (choice.alias[row] - row)
    fill_uniforms(substream(choice.key, 1), first, uniforms)
    slots = tickets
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
    for i in range(count if first >= COPY else 0):
        credited[i] = -1
    for i in range(count):
        uniforms[i] *= credited[i] >= 0
    for i in range(count):
        partners[i] += (partners[i] < 0) * (parents[i] + 1)
    for i in range(count):
        tickets[i] = first + i


@hot
def _choose_block(
    choice: Choice, tickets: Array, start: int, at: int, stop: int, rows: Array, steps: Array
) -> None:
    while at < stop:
        ticket, count = next_run(tickets, start + at, stop - at)
        choose(choice, ticket, count, rows, steps, at)
        at += count


@kernel
def _choose_all(choice: Choice, tickets: Array, start: int, rows: Out, steps: Out) -> None:
    for block in prange(-(-steps.size // _BLOCK)):
        at = signed(block) * _BLOCK
        _choose_block(choice, tickets, start, at, min(at + _BLOCK, steps.size), rows, steps)


def choices(choice: Choice, numbers: range | Array) -> tuple[Array, Array]:
    """The (4, n) rows and the steps that `choose` gives for these row numbers or tickets."""
    rows, steps = np.empty((4, len(numbers)), np.int64), np.empty(len(numbers))
    _choose_all(choice, *as_tickets(numbers), rows, steps)
    return rows, steps


def as_tickets(numbers: range | Array) -> tuple[Array, int]:
    """Row numbers or tickets as `next_run` takes them: an array, and the first row."""
    return (_NO_TICKETS, numbers.start) if isinstance(numbers, range) else (numbers, 0)
