"""The data that every benchmark runs on."""

import functools

import numpy as np

#: Rows, columns and minority rows of the workloads that the speed targets are stated on.
SHAPES = {
    "small": (1_500, 8, 52),
    "medium": (20_000, 16, 1_000),
    "fraud": (284_807, 30, 484),
    "narrow": (200_000, 8, 10_000),
    "large": (1_000_000, 32, 10_000),
    "wide": (50_000, 200, 2_000),
}


def clusters(n_rows, n_columns, n_minority, seed=0):
    """Overlapping, correlated Gaussian clusters: four of the majority, two of the minority."""
    rng = np.random.default_rng(seed)
    y = np.zeros(n_rows, dtype=np.int64)
    y[rng.choice(n_rows, n_minority, replace=False)] = 1
    cluster = np.where(y == 1, rng.integers(4, 6, n_rows), rng.integers(0, 4, n_rows))
    centres = rng.normal(size=(6, n_columns)) * 3 / np.sqrt(n_columns)
    centres[4:] = centres[:2] + centres[4:] / 2
    mixings = rng.normal(size=(4, n_columns, n_columns)) / np.sqrt(n_columns)
    X = np.empty((n_rows, n_columns))
    for number, centre in enumerate(centres):
        rows = np.flatnonzero(cluster == number)
        X[rows] = centre + rng.normal(size=(len(rows), n_columns)) @ mixings[number % 4]
    return X, y


@functools.lru_cache(maxsize=1)
def load(name, dtype="float64"):
    """The workload `name`, as `(X, y)`."""
    X, y = clusters(*SHAPES[name])
    return X.astype(dtype, copy=False), y
