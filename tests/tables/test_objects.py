"""Lists of rows, and arrays of objects, text and dates."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from tests.samplers.shared import every_sampler
from tests.tables.shared import cells, labels, resample, smote

N = 120
Y = labels(N, 30)
X = np.random.default_rng(0).normal(size=N).tolist()


@every_sampler
def test_every_cell_of_a_list_keeps_its_type(make):
    rows = [
        [
            x,
            2**60 + at * 7 % N,
            at % 9,
            at % 2 == 0,
            "uv"[at % 2],
            datetime.date(2024, 1, 1 + at % 9),
        ]
        for at, x in enumerate(X)
    ]
    result = (sampler := make()).fit_resample(rows, Y.tolist())[0]
    assert result[:N] == rows
    assert not any(new is old for new, old in zip(result, rows, strict=False))
    assert {tuple(map(type, row)) for row in result} == {tuple(map(type, rows[0]))}
    assert [row[1] for row in result[N:]] == [rows[at][1] for at in sampler.provenance().parent]
    assert result == make().fit_resample(np.array(rows, object), Y)[0].tolist()


@pytest.mark.parametrize(
    ("cycle", "role"),
    [
        ([1, 2.5, np.float32(4)], "continuous"),
        ([np.int8(3), 7, 4, None, np.nan, pd.NA], "integer"),
        ([True, False, None], "flag"),
        ([2**60 + 1, np.nan, 5], "large integer"),
        ([2**100 + 1, 2**100], "large integer"),
        ([2**60 + 1, 0.5], "copied"),
        ([10**400, 1], "copied"),
        ([decimal.Decimal("1.10"), 0, decimal.Decimal("NaN")], "copied"),
        ([pd.Timestamp("2024"), pd.NaT], "copied"),
        ([np.timedelta64(3, "s"), np.timedelta64("NaT")], "copied"),
        ([[1], [2, 3], {"a": 1}, np.zeros(2), None], "copied"),
        (["u", np.str_("v"), None, np.nan, pd.NA], "category"),
        ([None], "category"),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, lambda a: pd.DataFrame(a, dtype=object)])
def test_a_column_is_typed_by_all_its_cells(cycle, role, container):
    array = np.empty((N, 2), object)
    for at in range(N):
        array[at, 0], array[at, 1] = X[at], cycle[at % len(cycle)]
    result = np.asarray((sampler := smote()).fit_resample(container(array), Y)[0])
    assert sampler.report_.to_dict()["roles"] == {0: "continuous", 1: role}
    assert all(new is old for new, old in zip(result[:N, 1], array[:, 1], strict=True))
    for new, old in zip(result[N:, 1], array[sampler.provenance().parent, 1], strict=True):
        if role in ("copied", "large integer") or (role == "integer" and pd.isna(old)):
            assert new is old
        elif role == "integer":
            assert type(new) is int


def test_a_class_of_integers_is_not_cut_short_in_a_column_of_fractions():
    rows = [[at % 10 * 2 if label else 0.5] for at, label in enumerate(Y)]
    assert smote().fit_resample(rows, Y)[0] == smote().fit_resample(np.array(rows), Y)[0].tolist()


@every_sampler
@pytest.mark.parametrize(
    "dtype", ["U", "S", np.dtypes.StringDType(), np.dtypes.StringDType(na_object=None), "M8[ns]"]
)
def test_arrays_of_text_and_dates(make, dtype):
    years = np.random.default_rng(1).integers(2020, 2024, (N, 2)).astype(str).astype(dtype)
    with pytest.warns(UserWarning, match="copies"):
        new = resample(make(), years, Y)
    assert set(zip(*new, strict=True)) <= set(zip(*cells(years[Y == 1]), strict=True))
