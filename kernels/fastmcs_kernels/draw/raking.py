"""Raking: rescaling weights until groups of rows have the shares that they have unweighted."""

from fastmcs_kernels.runtime.jit import Array, Out, inline, serial_kernel

#: Rows are summed in runs of this many, each place on its own, so that the sums fill vectors.
RUN = 64


@inline
def _weigh(weights: Array, members: Array, sums: Array) -> float:
    for at in range(RUN):
        sums[at] = 0.0
    for first in range(0, len(weights), RUN):
        some_weights, some_members = weights[first : first + RUN], members[first : first + RUN]
        for at in range(len(some_weights)):
            sums[at] += some_weights[at] * some_members[at]
    weight = 0.0
    for at in range(RUN):
        weight += sums[at]
    return weight


@serial_kernel
def rake_once(groups: Array, shares: Array, sums: Out, weights: Out) -> float:
    """Rescale `weights`, whose sum is 1, to each group's share in turn.

    `groups` (c, m) is 1 for a group's rows, and `sums` is scratch of length RUN. Returns the most
    by which a share was off.
    """
    worst = 0.0
    for group in range(len(groups)):
        members, share = groups[group], shares[group]
        weight = _weigh(weights, members, sums)
        worst = max(worst, abs(weight - share))
        inside, outside = share / weight, (1.0 - share) / (1.0 - weight)
        for i in range(len(weights)):
            weights[i] *= inside if members[i] else outside
    return worst
