"""`PSOOFSClassifier`'s default search in vectorised NumPy, as its peer.

It is as fast as we can make it: a whole swarm is scored at once, in float32, with distances and
projections as matrix products.
"""

import numpy as np

PENALTY, STIFFNESS = 2.0, 5.0


class Network:
    """The ridge fit so far, with each node's penalty as one more row."""

    def __init__(self, rows, labels, max_nodes):
        self.labels = labels
        self.powers = np.vstack([np.square(rows).T, rows.T, np.ones(len(rows))]).astype(np.float32)
        self.basis = np.zeros((max_nodes + 1, len(rows) + max_nodes + 1), np.float32)
        self.lead, self.slack = np.zeros_like(labels), np.ones_like(labels)
        self.size = 0
        self.add(np.ones((1, len(rows)), np.float32), 0.0)

    def activate(self, nodes):
        centres, stretches = np.split(nodes[:, :-1], 2, axis=1)
        curve = -0.5 * np.exp(-2 * (stretches + nodes[:, -1:]))
        constant = (curve * np.square(centres)).sum(axis=1, keepdims=True)
        exponents = (
            np.hstack([curve, -2 * curve * centres, constant]).astype(np.float32) @ self.powers
        )
        return np.exp(exponents, out=exponents)

    def leave_out(self, columns, penalty):
        basis, n_rows = self.basis[: self.size], len(self.labels)
        left = -(columns @ basis[:, :n_rows].T) @ basis
        left[:, :n_rows] += columns
        leverage = np.square(left)
        inverse = 1 / (leverage.sum(axis=1, keepdims=True) + penalty)
        leverage = leverage[:, :n_rows] * inverse
        lead = left[:, :n_rows] * self.labels
        lead *= lead.sum(axis=1, keepdims=True) * inverse
        lead += self.lead
        lead -= leverage
        return left, inverse, lead, np.subtract(self.slack, leverage, out=leverage)

    def costs(self, nodes):
        *_, lead, slack = self.leave_out(self.activate(nodes), PENALTY)
        lead /= slack
        hinge = np.maximum(np.subtract(1, lead, out=lead), 0, out=lead)
        log_widths = nodes[:, nodes.shape[1] // 2 :]
        return np.vecdot(hinge, hinge) + STIFFNESS * np.vecdot(log_widths, log_widths)

    def add(self, column, penalty):
        left, inverse, self.lead, self.slack = (part[0] for part in self.leave_out(column, penalty))
        left[len(self.labels) + self.size] = np.sqrt(penalty)
        self.basis[self.size] = left * np.sqrt(inverse)
        self.size += 1

    def hinges(self):
        return np.maximum(1 - self.lead / self.slack, 0)


def search(network, rows, low, high, rng, n_particles=10, n_iterations=40):
    odds = np.cumsum(network.hinges() + 1e-3, dtype=np.float64)
    centres = rows[np.searchsorted(odds, rng.random(n_particles) * odds[-1])]
    errors = network.hinges() * network.labels
    trend = (errors - errors.mean()) @ rows
    centres[:2] = np.outer([1, -1], trend / np.linalg.norm(trend))
    positions = np.hstack([centres, 0 * centres, low[-1] * rng.random((n_particles, 1))])
    velocities, bests = np.zeros_like(positions), positions.copy()
    best_costs, limit = np.full(n_particles, np.inf), (high - low) / 2
    for progress in np.arange(1, n_iterations + 1) / n_iterations:
        costs = network.costs(positions)
        better = costs < best_costs
        bests[better], best_costs[better] = positions[better], costs[better]
        inertia, own, social, restart = rng.random((4, *positions.shape))
        velocities *= inertia
        velocities += own * (2.5 - 2 * progress) * (bests - positions)
        velocities += social * (0.5 + 2 * progress) * (bests[best_costs.argmin()] - positions)
        restart = (2 * restart - 1) * 0.1 * limit
        velocities = np.where(velocities == 0, restart, velocities.clip(-limit, limit))
        positions = (positions + velocities).clip(low, high)
    return bests[[best_costs.argmin()]]


def fit(X, y, n_nodes):
    """The leave-one-out error of a network of `n_nodes` nodes."""
    n_columns = X.shape[1]
    rows = (X - X.mean(axis=0)) / (X.std(axis=0) * np.sqrt(n_columns / 2))
    low = np.concatenate([rows.min(axis=0), -np.ones(n_columns), [-3 / n_columns]])
    high = np.concatenate([rows.max(axis=0), np.ones(n_columns), [0]])
    network = Network(rows, np.where(y == 1, 1, -1).astype(np.float32), n_nodes)
    rng = np.random.default_rng(0)
    for _ in range(n_nodes):
        network.add(network.activate(search(network, rows, low, high, rng)), PENALTY)
    return np.mean(network.lead <= 0)
