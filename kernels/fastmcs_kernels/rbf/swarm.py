"""A particle swarm that searches for the next node's centre and widths."""

from typing import NamedTuple

import numpy as np

from fastmcs_kernels.rbf.forward_selection import (
    STAGES,
    Problem,
    Workspace,
    cost,
    finish_stage,
    run_stage,
    set_candidates,
)
from fastmcs_kernels.runtime.jit import Array, Out, hot, kernel, prange, signed
from fastmcs_kernels.runtime.random import substream, uniform
from fastmcs_kernels.runtime.simd import maximum, minimum


class SearchSpace(NamedTuple):
    """Where the particles may go."""

    low: Array  #: (2 * columns + 1,)
    high: Array
    stiffness: float  #: what a node pays for the square of its size and of each stretch


class Swarm(NamedTuple):
    """Each particle is a node, laid out as for `set_candidates`."""

    positions: Array  #: (particles, 2 * columns + 1)
    velocities: Array
    bests: Array  #: the cheapest position that each particle has had
    costs: Array  #: (particles,): the costs of those
    leader: Array  #: (1,): the particle that first reached the lowest cost


def swarm_at(positions: Array) -> Swarm:
    """A swarm at rest, which has scored nothing yet."""
    return Swarm(
        positions,
        np.zeros_like(positions),
        positions.copy(),
        np.full(len(positions), np.inf),
        np.zeros(1, np.int64),
    )


@hot
def _move(swarm: Swarm, space: SearchSpace, key: int, progress: float) -> None:
    """Particles trust their own best early in the search, and the leader's late."""
    own_pull, leader_pull = 2.5 - 2 * progress, 0.5 + 2 * progress
    low, high = space.low, space.high
    leader, size = swarm.bests[swarm.leader[0]], len(low)
    for particle in range(len(swarm.positions)):
        position, velocity = swarm.positions[particle], swarm.velocities[particle]
        best, first = swarm.bests[particle], 4 * size * particle
        for axis in range(size):
            draw, here = first + 4 * axis, position[axis]
            limit = (high[axis] - low[axis]) / 2
            speed = (
                uniform(key, draw) * velocity[axis]
                + uniform(key, draw + 1) * own_pull * (best[axis] - here)
                + uniform(key, draw + 2) * leader_pull * (leader[axis] - here)
            )
            restart = (2 * uniform(key, draw + 3) - 1) * 0.1 * limit
            speed = restart if speed == 0 else minimum(maximum(speed, -limit), limit)
            velocity[axis] = speed
            position[axis] = minimum(maximum(here + speed, low[axis]), high[axis])


@hot
def _remember(problem: Problem, space: SearchSpace, work: Workspace, swarm: Swarm) -> None:
    for particle in range(len(swarm.positions)):
        found = cost(problem, work, particle)
        for log_width in swarm.positions[particle, work.scales.shape[1] :]:
            found += space.stiffness * log_width * log_width
        if found < swarm.costs[swarm.leader[0]]:
            swarm.leader[0] = particle
        if found < swarm.costs[particle]:
            swarm.costs[particle] = found
            for axis in range(swarm.positions.shape[1]):
                swarm.bests[particle, axis] = swarm.positions[particle, axis]


@kernel
def fly(
    problem: Problem,
    space: SearchSpace,
    key: int,
    start: int,
    stop: int,
    n_iterations: int,
    swarm: Out,
    work: Out,
) -> None:
    """Run the iterations from `start` to `stop`: score every particle, then move it.

    The result does not depend on how the iterations are cut into calls.
    """
    for iteration in range(start, stop):
        set_candidates(swarm.positions, work)
        for stage in range(STAGES):
            for block in prange(len(work.shares)):
                run_stage(stage, problem, signed(block), work)
            finish_stage(stage, problem, work)
        _remember(problem, space, work, swarm)
        _move(swarm, space, substream(key, iteration), (iteration + 1) / n_iterations)
