"""Parquet to Parquet, beside reading, resampling and writing a whole pandas frame."""

import functools
import tempfile
from pathlib import Path

import pandas as pd

import fastmcs

from . import workloads
from .race import Race


class Files:
    """A workload as pandas saves it, in a folder that lasts as long as this object."""

    def __init__(self, workload, dtype):
        X, y = workloads.load(workload, dtype)
        self._folder = tempfile.TemporaryDirectory()
        self.source = Path(self._folder.name, "source.parquet")
        self.destination = self.source.with_stem("destination")
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(self.source)


def streamed(method, files):
    sampler = getattr(fastmcs, method)(random_state=0)
    fastmcs.resample_file(sampler, files.source, files.destination, target="label", overwrite=True)


def through_pandas(method, files):
    from imblearn import over_sampling

    frame = pd.read_parquet(files.source)
    labels = frame.pop("label")
    X, y = getattr(over_sampling, method)(random_state=0).fit_resample(frame, labels)
    pd.concat([X, y], axis=1).to_parquet(files.destination)


def race(method, target):
    return Race(
        f"Parquet-{method}",
        ours=functools.partial(streamed, method),
        peers={"pandas and imbalanced-learn": functools.partial(through_pandas, method)},
        target=(target, 1),
        load=lambda workload, dtype: (Files(workload, dtype),),
    )


class ParquetSMOTE(race("SMOTE", 2).suite()): ...


class ParquetADASYN(race("ADASYN", 4).suite()): ...
