"""The choices that decide how long a search takes, and never what it finds.

Costs are in CPU cycles, roughly.
"""

import math
from typing import NamedTuple

from fastmcs_kernels.neighbors.grid import BUDGET, SURCHARGE, Grid
from fastmcs_kernels.neighbors.probe import FAR
from fastmcs_kernels.neighbors.scoring import HAS_BYTE_PRODUCTS, LONGEST_LEAF, STRIP
from fastmcs_kernels.runtime.simd import LANES32, LANES64

# Lengths are kept above this, so that a scale's square is finite.
_SHORTEST = 1e-135


class Sizes(NamedTuple):
    """The size of a search."""

    m: int  #: Queries.
    n: int  #: Points.
    d: int  #: Columns of values.
    c: int  #: Columns of codes.
    k: int  #: Neighbours.


class Lengths(NamedTuple):
    """What is typical of a batch."""

    extent: float  #: A row's distance from the centre in its furthest column, for most rows.
    radius: float  #: A query's distance to its k-th neighbour.
    dimension: float  #: The power of the distance by which the count of neighbours grows.


def sorting_pays(n: int, d: int, k: int) -> bool:
    """Whether measuring all `n` points costs less than shifting lists of `k`."""
    return n * (d + 24) + 800 * k < k * min(k, n) * (1 + math.log1p(n / k)) / 4


def sample_size(sizes: Sizes) -> int:
    """How many points to probe, for about a hundredth of the search's cost."""
    return min(sizes.n, max(48, min(2**17 // (sizes.d + 32), sizes.m * sizes.n // 40_000)))


def estimate(probed: list[float], sampled: int, sizes: Sizes) -> Lengths:
    """Extrapolate from what `probe` found among `sampled` points to all of them."""
    extent, *squares = probed
    near, far, known = map(math.sqrt, squares)
    growth = math.log(far / near) if near < far < math.inf else 1e-3
    # The median nearest point is where log(2) points are expected.
    dimension = max(1.0, min(sizes.d, math.log(FAR / math.log(2)) / max(growth, 1e-3)))
    radius = near * (sizes.k * sampled / (math.log(2) * sizes.n)) ** (1 / dimension)
    radius = min(radius, known or math.inf)
    return Lengths(min(1e150, max(_SHORTEST, extent)), max(_SHORTEST, radius), dimension)


def _rounding(d: int) -> float:
    """A pair's usual rounding error, in steps."""
    return 0.6 * math.sqrt(d)


def bytes_pay(lengths: Lengths, sizes: Sizes) -> bool:
    """Whether halving the scoring is worth the points that a coarser grid lets through."""
    _, n, d, _, k = sizes
    blur = _rounding(d) * lengths.extent / (127 * lengths.radius)
    let_through = k * math.expm1(min(50, lengths.dimension * math.log1p(blur)))
    return let_through * (400 + 3 * d) < n * (d - 8) / (8 * LANES32)


def choose_grid(lengths: Lengths, sizes: Sizes, mismatch: float) -> Grid:
    """The cheapest grid that is fine enough to tell neighbours from the rest."""
    (extent, radius, dimension), d, c = lengths, sizes.d, sizes.c
    bytewise = HAS_BYTE_PRODUCTS and not c and d * 127**2 <= BUDGET and bytes_pay(lengths, sizes)
    if bytewise:
        limit, scale = 127, 127 / extent
    else:
        limit = math.isqrt(BUDGET // max(d, 1))
        # Most rows fit without folding, unless that leaves too few steps between neighbours.
        scale = max(limit / (2 * extent), min(3 * dimension, 50) * _rounding(d) / radius)
    if c * mismatch:
        scale = min(scale, math.sqrt(BUDGET / c) / math.sqrt(mismatch))
    per_word = 4 if bytewise else 2
    words, written = -(-d // per_word), -(-d // LANES64) * LANES64 // per_word
    weight = int(mismatch * scale * scale * (1 + SURCHARGE) / 2) if c else 0
    return Grid(scale, float(limit), mismatch, 1 + max(written, words + c), words, weight, bytewise)


def leaf_count(sizes: Sizes, tree: bool) -> int:
    """A power of two of leaves, each short enough for the cache or, in a tree, to be pruned."""
    if tree:
        longest = min(LONGEST_LEAF, max(256 if sizes.d <= 4 else 512, 4 * sizes.k))
    else:
        longest = LONGEST_LEAF if sizes.n <= LONGEST_LEAF or sizes.d <= 16 else 512
    strips = -(-sizes.n // STRIP)
    return 1 << (-(-strips // (longest // STRIP)) - 1).bit_length()


def tree_pays(lengths: Lengths, sizes: Sizes, grid: Grid) -> bool:
    """Whether a tree saves more than it takes to build and walk."""
    m, n, d, c, k = sizes
    depth = leaf_count(sizes, True).bit_length() - 1
    scoring = m * n * (grid.words / 2 + c + 2) / LANES32
    building = n * (15 * depth + 2 * d) + 300 * m
    # At each level a query visits one child, and the other if its ball straddles the cut.
    visited = ((1 + min(1.0, lengths.radius / lengths.extent)) / 2) ** depth
    # Near leaves come first, so fewer points enter the lists only to leave them again.
    spared = m * k * 150 * max(0, depth - 1) * (1 - visited)
    if lengths.extent * grid.scale > 2 * grid.limit:
        # Far rows fold onto near ones, and only the tree keeps them from being measured.
        spared += scoring * (1 - visited)
    return building + 1.3 * visited * scoring < scoring + spared
