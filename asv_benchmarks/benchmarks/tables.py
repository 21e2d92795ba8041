"""Frames: mixed columns against SMOTENC, and the cost of a frame over an array."""

import functools

import numpy as np

import fastmcs

from . import workloads
from .race import Race, grid

LIBRARIES = ("pandas", "polars", "arrow")


def convert(frame, labels, library):
    """A pandas frame and series, in another library's containers."""
    if library == "polars":
        import polars as pl

        return pl.from_pandas(frame), pl.from_pandas(labels)
    if library == "arrow":
        import pyarrow as pa

        return pa.table(frame), pa.chunked_array([labels])
    return frame, labels


@functools.lru_cache(maxsize=2)
def payments(n_levels, text, n_rows=500_000, n_minority=5_000):
    """Eight floats, two integers, a flag, and three categorical columns of the dtype `text`."""
    import pandas as pd

    X, y = workloads.clusters(n_rows, 8, n_minority)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(X, columns=[f"v{at}" for at in range(8)])
    frame["items"] = rng.poisson(3, n_rows)
    frame["hour"] = rng.integers(0, 24, n_rows, np.int16)
    frame["online"] = (rng.random(n_rows) < 0.3).astype(np.int8)
    for name, count in {"channel": 4, "country": 30, "merchant": n_levels}.items():
        levels = np.array([f"{name} {level}" for level in range(count)], object)
        frame[name] = pd.Series(levels[rng.integers(0, count, n_rows)], dtype=text)
    return frame, pd.Series(y, name="fraud")


def smote(X, y):
    return fastmcs.SMOTE(random_state=0).fit_resample(X, y)


def smotenc(X, y):
    from imblearn.over_sampling import SMOTENC

    categorical = ["online", "channel", "country", "merchant"]
    return SMOTENC(categorical, random_state=0).fit_resample(X, y)


mixed = Race(
    "MixedFrame",
    ours=smote,
    peers={"imbalanced-learn SMOTENC": smotenc},
    target=(20, 20),
    load=lambda workload, text: payments(5, text),
    workloads=("payments",),
    dtypes=("category", "str", "object"),
)


def all_float(library, workload, dtype):
    import pandas as pd

    X, y = workloads.load(workload, dtype)
    frame = pd.DataFrame(X, columns=[f"v{at}" for at in range(X.shape[1])])
    return convert(frame, pd.Series(y, name="label"), library), (X, y)


def against_array(name, library):
    return Race(
        name,
        ours=lambda frame, array: smote(*frame),
        peers={"fastmcs on the array": lambda frame, array: smote(*array)},
        target=(1 / 1.5, 1 / 1.5),
        load=functools.partial(all_float, library),
    )


class MixedFrame(mixed.suite()): ...


class PandasFrame(against_array("PandasFrame", "pandas").suite()): ...


class PolarsFrame(against_array("PolarsFrame", "polars").suite()): ...


class ArrowTable(against_array("ArrowTable", "arrow").suite()): ...


class Levels:
    """Time and memory should not depend on the number of levels."""

    params = grid(LIBRARIES, ["category", "str"], [5, 50_000])
    param_names = ("library", "text", "levels")

    def setup(self, library, text, levels):
        self.arguments = convert(*payments(levels, text), library)
        smote(*self.arguments)

    def time_call(self, library, text, levels):
        smote(*self.arguments)

    def peakmem_call(self, library, text, levels):
        smote(*self.arguments)
