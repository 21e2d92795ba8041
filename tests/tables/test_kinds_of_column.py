"""Each kind of column that real tables have, through every sampler and library."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.samplers.shared import every_sampler
from tests.tables.shared import (
    CONTAINERS,
    SERIES,
    assert_same,
    cells,
    every_library,
    labels,
    resample,
    smote,
    with_missing,
)

N = 400
Y = labels(N, 80)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def grow(sampler, library, **columns):
    """The synthetic rows' cells by column, beside a float column `x` that overlaps by class."""
    frame = pd.DataFrame({"x": np.random.default_rng(5).normal(size=N) + Y, **columns})
    return dict(zip(frame, resample(sampler, CONTAINERS[library](frame), Y), strict=True))


def of_parents(sampler, values):
    return cells(pd.Series(values).iloc[sampler.provenance().parent])


def roles(sampler):
    return sampler.report_.to_dict()["roles"]


@every_sampler
@every_library
def test_large_ids_are_the_parents(make, library, rng):
    signed, unsigned = 2**60 + rng.permutation(N), 2**64 - 1 - rng.permutation(N).astype("u8")
    ids = {"signed": signed, "unsigned": unsigned, "gaps": with_missing(signed, "Int64")}
    new = grow(sampler := make(), library, **ids)
    for name, values in ids.items():
        assert new[name] == of_parents(sampler, values)
        assert roles(sampler)[name] == "large integer"


@every_sampler
@every_library
def test_small_integers_do_not_wrap(make, library, rng):
    values = np.where(Y[:, None], rng.integers(10, 20, (N, 3)), rng.integers(100, 201, (N, 3)))
    frame = pd.DataFrame(values.astype(np.uint8), columns=list("abc"))
    new = np.array(resample(make(), CONTAINERS[library](frame), Y))
    assert new.min() >= 10
    assert new.max() <= (19 if make is smote else 110)


@every_sampler
@every_library
def test_flags_keep_their_share(make, library):
    flag = np.zeros(N, np.int64)
    flag[np.flatnonzero(Y)[::2]] = 1
    new = grow(make(), library, i=flag, b=flag.astype(bool), f=flag.astype(float))
    assert new["i"] == new["b"] == new["f"]
    assert set(new["f"]) <= {0, 1}
    if make is smote:
        assert 0.4 < np.mean(new["i"]) < 0.6


@every_sampler
@every_library
def test_dummies_stay_exclusive(make, library, rng):
    level = rng.integers(0, 3, N)
    new = grow(make(), library, a=level == 0, b=(level == 1) * 1, c=(level == 2) * 1.0)
    assert (np.sum([new["a"], new["b"], new["c"]], axis=0) == 1).all()


@every_sampler
@every_library
def test_amounts_stay_in_range_with_no_pile_at_the_edge(make, library, rng):
    amount = rng.lognormal(0, 1.5, N)
    new = np.array(grow(make(), library, amount=amount)["amount"])
    assert amount.min() <= new.min() <= new.max() <= amount.max()
    assert np.mean(new == amount.min()) < 0.03


@every_sampler
@every_library
def test_missing_cells_are_inherited(make, library, rng):
    majority, both = rng.normal(size=(2, N))
    majority[np.argmin(Y)], both[rng.random(N) < 0.2] = np.nan, np.nan
    count = with_missing(rng.integers(0, 90, N), "Int16")
    new = grow(sampler := make(), library, majority=majority, both=both, count=count)
    assert None not in new["majority"]
    for name, values in {"both": both, "count": count}.items():
        inherited = [cell is None for cell in of_parents(sampler, values)]
        assert [cell is None for cell in new[name]] == inherited
        assert any(inherited)


@every_sampler
def test_pandas_dtypes_come_back(make, rng):
    numbers, text = rng.integers(0, 100, N), rng.choice(["low", "mid", "high"], N).tolist()
    ordered = pd.CategoricalDtype(["unused", "low", "mid", "high"], ordered=True)
    numeric = ["Int64", "UInt8", "Float32", "int64[pyarrow]", "float[pyarrow]", object]
    textual = ["string[python]", "string[pyarrow]", "str", pd.ArrowDtype(pa.string()), ordered]
    columns = [with_missing(numbers.tolist(), dtype) for dtype in numeric]
    columns += [with_missing(text, dtype) for dtype in [*textual, object]]
    columns += [
        with_missing((numbers > 50).tolist(), dtype) for dtype in ("boolean", "bool[pyarrow]")
    ]
    columns += [pd.array(numbers, "Int32"), (numbers / 7).astype("f2"), numbers / np.longdouble(7)]
    columns += [pd.period_range("2020", periods=N), pd.interval_range(0, N), numbers * 1j]
    series = {f"c{at}": pd.Series(c, dtype=c.dtype) for at, c in enumerate(columns)}
    series |= {"c5": series["c5"].astype(object), "c11": series["c11"].astype(object)}
    grow(sampler := make(), "pandas", **series)
    assert list(roles(sampler).values()) == [
        *["continuous", *["integer"] * 6, *["category"] * 6, "flag", "flag", "integer"],
        *["continuous", "continuous", "copied", "copied", "copied"],
    ]


@every_sampler
def test_polars_dtypes_come_back(make, rng):
    text = pl.Series(with_missing(rng.choice(["low", "high"], N), object).tolist())
    numbers = pl.Series(with_missing(rng.integers(0, 100, N).tolist(), object).tolist())
    enum = pl.Enum(["low", "unused", "high"])
    columns = [text.cast(dtype) for dtype in (enum, pl.Categorical, pl.Binary)]
    columns += [numbers.cast(dtype) for dtype in (pl.Int8, pl.UInt32, pl.Int128, pl.Float16)]
    columns += [
        numbers > 50,
        pl.Series([None] * N),
        pl.Series([2**64 + at % 9 for at in range(N)], dtype=pl.Int128),
    ]
    columns += [pl.Series([[at] for at in range(N)]), pl.Series([{"a": at} for at in range(N)])]
    frame = pl.DataFrame({f"c{at}": column for at, column in enumerate(columns)})
    resample(sampler := make(), frame, Y)
    assert list(roles(sampler).values()) == [
        *[*["category"] * 3, *["integer"] * 4, "flag", "category", "large integer"],
        *["copied", "copied"],
    ]


@every_sampler
@pytest.mark.parametrize("container", [pa.table, pa.record_batch])
def test_arrow_types_come_back(make, container, rng):
    text = pa.array(with_missing(rng.choice(["low", "high"], N), object).tolist())
    numbers = pa.array(with_missing(rng.integers(0, 100, N).tolist(), object).tolist())
    ordered = pa.dictionary(pa.int8(), pa.string(), ordered=True)
    columns = [text.cast(kind) for kind in (pa.string_view(), pa.large_binary(), ordered)]
    columns += [numbers.cast(kind) for kind in (pa.int8(), pa.uint64(), pa.float16())]
    columns += [pa.nulls(N), pa.array([[str(at)] for at in range(N)], pa.list_(pa.string_view()))]
    columns += [pa.array([at.to_bytes(16) for at in range(N)], pa.uuid())]
    columns += [pa.compute.run_end_encode(text)]
    table = container({f"c{at}": column for at, column in enumerate(columns)})
    resample(sampler := make(), table, Y)
    expected = [*["category"] * 3, *["integer"] * 3, "category", *["copied"] * 3]
    assert list(roles(sampler).values()) == expected


@every_sampler
@every_library
def test_times_and_decimals_are_copied(make, library):
    copied = {
        "at": pd.date_range("2024-03-30", periods=N, freq="h", tz="Europe/Paris", unit="ms"),
        "wait": pd.array([None] * N, "timedelta64[us]"),
        "day": [datetime.date(2024, 1, 1 + at % 28) for at in range(N)],
        "price": with_missing([decimal.Decimal(at).scaleb(-2) for at in range(N)], object),
    }
    new = grow(sampler := make(), library, **copied)
    for name, values in copied.items():
        assert list(map(str, new[name])) == list(map(str, of_parents(sampler, values)))
        assert roles(sampler)[name] == "copied"


@every_sampler
@every_library
def test_strings_need_no_declaration(make, library, rng):
    level = rng.integers(0, 4, N)
    places = {"city": np.array(["Lyon", "Nice", "Bonn", "Ulm"])[level]}
    places["country"] = np.array(["FR", "DE"])[level // 2]
    pairs = set(zip(*places.values(), strict=True))
    new = grow(make(), library, **places)
    assert set(zip(new["city"], new["country"], strict=True)) <= pairs
    with pytest.warns(UserWarning, match="no column that can be drawn"):
        only = resample(make(), CONTAINERS[library](pd.DataFrame(places)), Y)
    assert set(zip(*only, strict=True)) <= pairs


@every_sampler
@every_library
def test_levels_that_the_class_lacks_change_nothing(make, library, rng):
    names = np.array([f"merchant {at}" for at in range(50_000)])
    own = rng.integers(0, 4, N)
    few = pd.Categorical.from_codes(np.where(Y, own, 4), names[:5])
    many = pd.Categorical.from_codes(np.where(Y, own, rng.integers(4, 50_000, N)), names)
    assert grow(make(), library, merchant=many) == grow(make(), library, merchant=few)


@every_sampler
@every_library
def test_an_id_is_copied_and_kept_out_of_distances(make, library):
    new = grow(sampler := make(), library, row=np.arange(N))
    grow(without := make(), library)
    assert new["row"] == sampler.provenance().parent.tolist()
    assert roles(sampler)["row"] == "id"
    np.testing.assert_array_equal(sampler.provenance(), without.provenance())


@every_sampler
@every_library
def test_mostly_zero_stays_mostly_zero(make, library, rng):
    refund = rng.lognormal(size=N)
    for label in (0, 1):
        rows = np.flatnonzero(label == Y)
        refund[rows[: len(rows) * 4 // 5]] = 0
    new = np.array(grow(sampler := make(), library, refund=refund)["refund"])
    # Samplers that favour some parents have those parents' share.
    zero = refund[sampler.provenance().parent] == 0
    assert (new[zero] == 0).all()
    assert np.mean(new == 0) == pytest.approx(0.8 if make is smote else zero.mean(), abs=0.08)


@every_sampler
@every_library
def test_carry(make, library, rng):
    grow(sampler := make(), library)
    order = np.concatenate([np.arange(N), sampler.provenance().parent])
    frame = pd.DataFrame(
        {"weight": rng.random(N), "group": pd.Categorical(rng.choice(["a", "b"], N))}
    )
    expected = frame.iloc[order].reset_index(drop=True)
    for name in frame:
        found = sampler.carry(SERIES[library](frame[name]))
        assert_same(found, SERIES[library](expected[name]))
    assert_same(sampler.carry(CONTAINERS[library](frame)), CONTAINERS[library](expected))


@every_sampler
@pytest.mark.parametrize("container", [pl.DataFrame, pa.table])
def test_nan_and_null_stay_apart(make, container, rng):
    state = rng.integers(0, 4, N)
    values = [(None, np.nan, *rng.normal(size=2))[at] for at in state]
    X = container({"x": rng.normal(size=N), "nullable": values})
    X_new = (sampler := make()).fit(X, Y).sample()[0]
    new, inherited = pl.DataFrame(X_new)["nullable"], state[sampler.provenance().parent]
    assert new.is_null().to_list() == (inherited == 0).tolist()
    assert new.is_nan().fill_null(False).to_list() == (inherited == 1).tolist()


@every_sampler
def test_sparse_columns_stay_sparse(make, rng):
    values = np.where(rng.random(N) < 0.7, 0, rng.integers(1, 50, N))
    dense = pd.DataFrame({"f": values / np.float32(3), "i": values, "b": values > 0})
    dense = dense.astype({"f": "float32"}).assign(n=np.where(values, rng.normal(size=N), np.nan))
    dtypes = {name: pd.SparseDtype(dtype) for name, dtype in dense.dtypes.items()}
    sparse = dense.astype(dtypes | {"f": pd.SparseDtype("float32", 0)})
    dense["gaps"] = np.where(values, values, np.nan)
    sparse["gaps"] = dense["gaps"].astype(pd.SparseDtype("int64", np.nan))
    assert resample(make(), sparse, Y) == resample(make(), dense, Y)


@every_library
def test_declared_columns(library, rng):
    zone = with_missing(2**60 + rng.integers(0, 3, N), "Int64")
    day = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 3, N), "D")
    rate = rng.choice([0.5, 1.5, np.nan], N)
    columns = {"zone": zone, "day": day, "rate": rate, "weight": rng.random(N)}
    sampler = smote(categorical_features=["zone", "day", "rate"], passthrough=["weight"])
    new = grow(sampler, library, **columns)
    assert new["weight"] == of_parents(sampler, columns["weight"])
    as_text = {name: [str(cell) for cell in cells(pd.Series(c))] for name, c in columns.items()}
    expected = grow(smote(passthrough=["weight"]), library, **as_text)
    assert {name: list(map(str, new[name])) for name in columns} | {"x": new["x"]} == expected
