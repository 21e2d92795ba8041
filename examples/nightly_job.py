"""A scheduler's task: balance each fold of the day's training rows, then retry safely.

The rows are scikit-learn's handwritten digits (Alpaydin and Kaynak, UCI). Needs fastmcs[files].
"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.datasets import load_digits

from fastmcs import MCSGMM, resample_file


def extract(folder, day):
    digits = load_digits()
    columns = dict(zip(digits.feature_names, digits.data.T, strict=True))
    columns |= {"eight": digits.target == 8, "fold": np.arange(len(digits.target)) % 3}
    pq.write_table(pa.table(columns), folder / f"train-{day}.parquet")


def balance(folder, day):
    """The day is the seed, so a retry writes the same rows."""
    return resample_file(
        MCSGMM(sampling_strategy=0.5, random_state=int(day)),
        folder / f"train-{day}.parquet",
        folder / f"balanced-{day}.parquet",
        target="eight",
        within="fold",
        provenance=True,
        report=folder / f"balanced-{day}.json",
        overwrite=True,
    )


with tempfile.TemporaryDirectory() as name:
    folder, day = Path(name), "20260301"
    extract(folder, day)
    for fold, report in balance(folder, day)["groups"].items():
        print(f"Fold {fold}: {report['counts_before']} -> {report['counts_after']}")
    first = (folder / f"balanced-{day}.parquet").read_bytes()
    balance(folder, day)
    print(
        "A retry wrote the same file:", first == (folder / f"balanced-{day}.parquet").read_bytes()
    )
