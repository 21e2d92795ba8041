"""One pass of EM over the rows: responsibilities, and the sums that the update needs.

Both are done a tile at a time, so the responsibilities of all rows never exist. Every product is
of differences from a component's own centre, which keeps far components accurate.
"""

from typing import NamedTuple

from fastmcs_kernels.mixture.tiles import (
    LANES,
    TILE,
    VECTORS,
    Schedule,
    WeightedRows,
    clear,
    distances,
    group_size,
    load_cells,
    pack,
    shape_of,
    tiles_of,
)
from fastmcs_kernels.runtime.elementary import exp, log
from fastmcs_kernels.runtime.jit import Array, hot, inline
from fastmcs_kernels.runtime.simd import (
    fma,
    keep_rolled,
    load,
    load_doubles,
    maximum,
    minimum,
    splat,
    splat_at,
    sqrt,
    store,
    total,
    where,
)

#: What a pass does: score the rows, or sum them by given labels or by responsibilities.
SCORE, FROM_LABELS, FIT = range(3)
#: The rows of a component's sums. `COUNTS` holds the weight and the weighted log density.
COUNTS, FIRSTS, SQUARES, PRODUCTS = range(4)

# Stands in for an infinite distance, so that the difference of two is still a number.
_FAR = 1e300
# A smaller responsibility is far under the rounding of any sum, so its row is skipped.
_NEGLIGIBLE = 1e-22
# Up to this many columns, vectors that span rows beat half-empty ones that span columns.
_FEW_COLUMNS = 12


class Components(NamedTuple):
    """K components in d columns. Matrices have d rows, or one when they are diagonal."""

    means: Array  # (K, d)
    factors: Array  # (K, d or 1, padded d): upper Cholesky factors of the precisions
    peaks: Array  # (K,): the log of the weighted density at the mean
    anchors: Array  # (K, d): the points that the sums are taken about


class Scores(NamedTuple):
    """What scoring writes. `FROM_LABELS` reads the labels."""

    densities: Array  # (n,)
    labels: Array  # (n,)
    probabilities: Array  # (n, K), or no rows


@inline
def _multiply(
    left: Array, at: int, step: int, right: Array, first: int, second: int, stride: int, depth: int
) -> tuple[Array, ...]:
    """Sum over `depth` the products of four numbers of `left` with two vectors of `right`."""
    a = b = c = d = e = f = g = h = splat(0.0)
    for i in range(depth):
        upper, lower = load(right, first + i * stride), load(right, second + i * stride)
        w, x = splat_at(left, at + i * step), splat_at(left, at + i * step + 1)
        y, z = splat_at(left, at + i * step + 2), splat_at(left, at + i * step + 3)
        a, b, c, d = fma(upper, w, a), fma(upper, x, b), fma(upper, y, c), fma(upper, z, d)
        e, f, g, h = fma(lower, w, e), fma(lower, x, f), fma(lower, y, g), fma(lower, z, h)
    return a, b, c, d, e, f, g, h


@inline
def _add(array: Array, offset: int, vector: Array) -> None:
    store(array, offset, load(array, offset) + vector)


@hot
def _mahalanobis(panel: Array, mean: Array, factor: Array, centred: Array, out: Array) -> None:
    """Write a tile's squared distances to one component."""
    n_columns, size = mean.size, group_size(mean.size)
    if factor.shape[0] == 1:
        distances(panel, mean, factor[0], True, out)
        return
    for group in range(VECTORS):
        store(out, group * LANES, splat(0.0))
        for column in range(n_columns):
            keep_rolled()
            at = group * size + column * LANES
            store(centred, at, load(panel, at) - splat_at(mean, column))
    for column in range(0, n_columns, 4):
        depth = column + 4 if column + 4 < n_columns else n_columns
        for group in range(0, VECTORS, 2):
            keep_rolled()
            at = group * size
            a, b, c, d, e, f, g, h = _multiply(
                factor, column, factor.shape[1], centred, at, at + size, LANES, depth
            )
            at = group * LANES
            store(out, at, fma(a, a, fma(b, b, fma(c, c, fma(d, d, load(out, at))))))
            at += LANES
            store(out, at, fma(e, e, fma(f, f, fma(g, g, fma(h, h, load(out, at))))))


@hot
def _normalise(
    shares: Array, peaks: Array, least: float, weights: Array, densities: Array, best: Array
) -> None:
    """Turn a tile's squared distances, (K, TILE), into weighted responsibilities."""
    for at in range(0, TILE, LANES):
        top, label = splat(-_FAR), splat(0.0)
        for component in range(peaks.size):
            keep_rolled()
            distance = minimum(load(shares, component * TILE + at), _FAR)
            joint = fma(distance, -0.5, peaks[component])
            store(shares, component * TILE + at, joint)
            label = where(joint > top, splat(float(component)), label)
            top = maximum(joint, top)
        store(densities, at, top)
        store(best, at, label)
    for component in range(peaks.size):
        for at in range(0, TILE, LANES):
            keep_rolled()
            gap = load(shares, component * TILE + at) - load(densities, at)
            store(shares, component * TILE + at, exp(gap))
    for at in range(0, TILE, LANES):
        mass = splat(0.0)
        for component in range(peaks.size):
            keep_rolled()
            mass += load(shares, component * TILE + at)
        _add(densities, at, log(mass))
        scale = load(weights, at) / mass
        for component in range(peaks.size):
            keep_rolled()
            share = load(shares, component * TILE + at)
            store(shares, component * TILE + at, where(share > least, share * scale, 0.0))


@hot
def _add_moments(panel: Array, shares: Array, anchor: Array, moments: Array) -> None:
    """Add a tile to one component's count, and to each column's sum and sum of squares."""
    size = group_size(anchor.size)
    count = splat(0.0)
    for group in range(VECTORS):
        keep_rolled()
        count += load(shares, group * LANES)
    _add(moments, 0, count)
    # A panel's columns are padded with zeros, so they can be taken in pairs.
    for column in range(0, anchor.size, 2):
        middle, next_middle = anchor[column], anchor[min(column + 1, anchor.size - 1)]
        a = b = c = d = splat(0.0)
        for group in range(VECTORS):
            keep_rolled()
            share, at = load(shares, group * LANES), group * size + column * LANES
            e, f = load(panel, at) - middle, load(panel, at + LANES) - next_middle
            g, h = share * e, share * f
            a, b, c, d = a + g, fma(g, e, b), c + h, fma(h, f, d)
        at = (2 * column + 1) * LANES
        _add(moments, at, a)
        _add(moments, at + LANES, b)
        _add(moments, at + 2 * LANES, c)
        _add(moments, at + 3 * LANES, d)


@hot
def _add_few_products(panel: Array, shares: Array, anchor: Array, sums: Array) -> None:
    """Do the job of `_add_products` from the panel."""
    size = group_size(anchor.size)
    for i in range(1, anchor.size):
        for j in range(0, i, 2):
            a = b = splat(0.0)
            for group in range(VECTORS):
                keep_rolled()
                at = group * size + j * LANES
                c = (load(panel, group * size + i * LANES) - anchor[i]) * load(
                    shares, group * LANES
                )
                a = fma(load(panel, at) - anchor[j], c, a)
                b = fma(load(panel, at + LANES) - anchor[j + 1], c, b)
            sums[PRODUCTS + i, j] += total(a)
            sums[PRODUCTS + i, j + 1] += total(b)


@hot
def _add_products(
    rows: WeightedRows,
    start: int,
    shares: Array,
    anchor: Array,
    kept: Array,
    positions: Array,
    sums: Array,
) -> None:
    """Add a tile's products of columns to the lower triangle of one component's sums."""
    n_columns, width = anchor.size, sums.shape[1]
    for at in range(0, TILE, LANES):
        keep_rolled()
        store(shares, at, sqrt(load(shares, at)))
    n_kept = 0
    for row in range(TILE):
        keep_rolled()
        positions[n_kept] = row
        n_kept += shares[row] > 0.0
    for column in range(0, n_columns, 2 * LANES):
        a = load_doubles(anchor, column, n_columns - column)
        b = load_doubles(anchor, column + LANES, n_columns - column - LANES)
        for i in range(n_kept):
            keep_rolled()
            row = int(positions[i])
            root, at = splat_at(shares, row), i * width + column
            store(kept, at, (load_cells(rows, start + row, column) - a) * root)
            store(kept, at + LANES, (load_cells(rows, start + row, column + LANES) - b) * root)
    for column in range(0, n_columns if n_kept else 0, 2 * LANES):
        for other in range(column, n_columns, 4):
            keep_rolled()
            a, b, c, d, e, f, g, h = _multiply(
                kept, other, width, kept, column, column + LANES, width, n_kept
            )
            at = (PRODUCTS + other) * width + column
            _add(sums, at, a)
            _add(sums, at + width, b)
            _add(sums, at + 2 * width, c)
            _add(sums, at + 3 * width, d)
            at += LANES
            _add(sums, at, e)
            _add(sums, at + width, f)
            _add(sums, at + 2 * width, g)
            _add(sums, at + 3 * width, h)


@hot
def sweep(
    rows: WeightedRows,
    model: Components,
    scores: Scores,
    task: int,
    timetable: Schedule,
    step: int,
    worker: int,
    scratch: Array,
    sums: Array,
) -> None:
    """Do one worker's slots of the round `step`.

    `scratch` is (workers, 7, enough); `sums` is (slots, K, `PRODUCTS` + d or 0, padded d).
    """
    n_rows, n_columns = shape_of(rows)
    n_components = model.peaks.size
    least = 0.0 if task == SCORE else _NEGLIGIBLE
    own = scratch[worker]
    panel, spare, shares, weights, densities, best = own[0], own[1], own[2], own[3], own[4], own[5]
    size = (2 * n_columns + 3) * LANES
    moments = own[6, : n_components * size]
    for slot in range(worker, timetable.n_slots, timetable.n_workers):
        clear(moments)
        bound = splat(0.0)
        if step == 0 and task != SCORE:
            clear(sums[slot])
        first, last = tiles_of(timetable, step, slot)
        for start in range(first * TILE, last * TILE, TILE):
            count = min(TILE, n_rows - start)
            pack(rows, start, panel, weights)
            if task == FROM_LABELS:
                clear(shares[: n_components * TILE])
                for row in range(count):
                    keep_rolled()
                    shares[scores.labels[start + row] * TILE + row] = weights[row]
            else:
                for k in range(n_components):
                    keep_rolled()
                    _mahalanobis(panel, model.means[k], model.factors[k], spare, shares[k * TILE :])
                _normalise(shares, model.peaks, least, weights, densities, best)
                for at in range(0, TILE, LANES):
                    keep_rolled()
                    bound = fma(load(weights, at), load(densities, at), bound)
            if task == SCORE:
                for row in range(count):
                    scores.densities[start + row] = densities[row]
                    scores.labels[start + row] = best[row]
                    for k in range(scores.probabilities.shape[1]):
                        keep_rolled()
                        scores.probabilities[start + row, k] = shares[k * TILE + row]
                continue
            for k in range(n_components):
                keep_rolled()
                share = shares[k * TILE :]
                _add_moments(panel, share, model.anchors[k], moments[k * size :])
                if model.factors.shape[1] > _FEW_COLUMNS:
                    _add_products(rows, start, share, model.anchors[k], spare, best, sums[slot, k])
                elif model.factors.shape[1] > 1:
                    _add_few_products(panel, share, model.anchors[k], sums[slot, k])
        if task != SCORE:
            sums[slot, 0, COUNTS, 1] += total(bound)
            for k in range(n_components):
                sums[slot, k, COUNTS, 0] += total(load(moments, k * size))
                for i in range(2 * n_columns):
                    keep_rolled()
                    moment = total(load(moments, k * size + (i + 1) * LANES))
                    sums[slot, k, FIRSTS + (i & 1), i >> 1] += moment
