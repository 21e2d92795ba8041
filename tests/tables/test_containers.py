"""What a container holds besides its cells, labels of every kind, and bad input."""

import copy
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import dask.dataframe as dd
import narwhals as nw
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
    rows,
    smote,
    with_missing,
)

N = 200
Y = labels(N)
VALUES = np.random.default_rng(0).normal(size=(N, 3)) + Y[:, None]


def floats():
    return pd.DataFrame(VALUES, columns=list("abc"))


def mixed():
    count, text = with_missing(np.arange(N) % 7, "Int64"), np.array(["u", "v"])[np.arange(N) % 2]
    return floats().assign(n=count, s=text, k=pd.Categorical(text), i=np.arange(N) % 5)


either_frame = pytest.mark.parametrize("frame", [floats, mixed])
INDEXES = {
    "shuffled": pd.Index(np.random.default_rng(1).permutation(N)),
    "offset": pd.RangeIndex(5, 5 + N),
    "strided": pd.RangeIndex(0, 2 * N, 2),
    "named": pd.RangeIndex(N, name="id"),
    "repeated text": pd.Index([f"row {at % 9}" for at in range(N)], name="key"),
    "objects": pd.Index([f"row {at}" for at in range(N)], dtype=object),
    "times": pd.date_range("2024", periods=N, tz="Asia/Tokyo"),
    "categories": pd.CategoricalIndex(np.arange(N) % 3),
    "levels": pd.MultiIndex.from_product([range(N // 2), ["a", "b"]], names=["customer", "visit"]),
}


@either_frame
@pytest.mark.parametrize("index", [pd.RangeIndex(N), pd.Index(np.arange(N))])
def test_a_default_index_continues(frame, index):
    X, y = smote().fit_resample(frame().set_axis(index), pd.Series(Y, index))
    assert X.index.tolist() == y.index.tolist() == list(range(len(X)))


@either_frame
@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_new_rows_replace_any_other_index(frame, index):
    X, y = frame().set_axis(index), pd.Series(Y, index)
    X_out, y_out = (sampler := smote()).fit_resample(X, y)
    for result in (X_out, y_out, sampler.carry(y), sampler.carry(X)):
        pd.testing.assert_index_equal(result.index, pd.RangeIndex(len(X_out)), exact=True)
    assert len(X_out.set_axis(range(X.shape[1]), axis=1).join(y_out.rename("y"))) == len(X_out)
    assert_same(sampler.sample()[0], X_out[N:])
    parents = index.take(np.concatenate([np.arange(N), sampler.provenance().parent]))
    pd.testing.assert_index_equal(sampler.carry(X.index), parents)


@either_frame
@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_with_no_new_rows_the_index_stays(frame, index):
    X, y = frame().set_axis(index), pd.Series(Y, index)
    sampler = smote(sampling_strategy={})
    for result in (*sampler.fit_resample(X, y), sampler.carry(y)):
        pd.testing.assert_index_equal(result.index, index)


def test_labels_pair_by_position():
    backwards = pd.Series(Y, np.arange(N)[::-1])
    assert resample(smote(), mixed(), backwards) == resample(smote(), mixed(), Y)


@either_frame
@pytest.mark.parametrize("kind", ["integers", "tuples", "levels", "mixed"])
def test_column_names_of_any_type(frame, kind):
    X = frame()
    pairs = [("group", name) for name in X]
    X.columns = {
        "integers": pd.Index(np.arange(X.shape[1])[::-1], name="feature"),
        "tuples": pd.Index(pairs, tupleize_cols=False),
        "levels": pd.MultiIndex.from_tuples(pairs, names=["outer", "inner"]),
        "mixed": pd.Index([2.5, None, 7, *X.columns[3:]], dtype=object),
    }[kind]
    new = resample(sampler := smote(passthrough=[X.columns[0]]), X, Y)
    assert new[0] == VALUES[sampler.provenance().parent, 0].tolist()
    assert not hasattr(sampler, "feature_names_in_")
    assert "passthrough" in str(sampler.report_)


@either_frame
@pytest.mark.parametrize("index", [pd.RangeIndex(N), INDEXES["shuffled"]])
def test_attrs_are_copied_and_unique_labels_are_not_demanded(frame, index):
    X, y = frame().set_axis(index), pd.Series(Y, index)
    for data in (X, y):
        data.attrs = {"units": np.array(["m", "s"])}
        data.flags.allows_duplicate_labels = False
    sampler = smote()
    for result in (*sampler.fit_resample(X, y), *sampler.sample(), sampler.carry(y)):
        assert result.attrs["units"].tolist() == ["m", "s"]
        result.attrs["units"][0] = "g"
    assert X.attrs["units"][0] == y.attrs["units"][0] == "m"


def test_polars_names_are_never_patterns():
    X = CONTAINERS["polars"](mixed())
    X.columns = ["", "b", "c", "^a.*$", "*", "k", "i"]
    assert resample(smote(), X, Y) == resample(smote(), mixed(), Y)


def test_arrow_metadata_comes_back():
    field = pa.field("a", pa.float64(), nullable=False, metadata={"unit": "m"})
    schema = pa.schema([field, ("s", pa.string())], metadata={"source": "till"})
    resample(smote(), pa.table([VALUES[:, 0], ["u", "v"] * (N // 2)], schema=schema), Y)


@every_sampler
def test_every_layout_gives_the_arrays_rows(make):
    expected = cells(make().fit(VALUES, Y).sample()[0])
    spread = np.repeat(np.repeat(VALUES, 2, axis=0), 2, axis=1)
    frames = [
        floats(),
        pd.DataFrame(VALUES, copy=False),
        pd.DataFrame(spread).iloc[::2, ::2],
        pd.DataFrame({at: spread[::2, 2 * at] for at in range(3)}, copy=False),
        pd.concat([floats()[[name]] for name in "abc"], axis=1),
        pl.concat([pl.DataFrame(VALUES[:70]), pl.DataFrame(VALUES[70:])], rechunk=False),
        pa.table(pd.DataFrame(np.vstack([VALUES, VALUES]))).slice(N),
        VALUES.astype(object),
    ]
    for frame in frames:
        assert resample(make(), frame, Y) == expected


@every_library
def test_batches_and_progress_change_nothing(library, capsys):
    X = CONTAINERS[library](pd.concat([mixed()] * 110, ignore_index=True))
    y = SERIES[library](pd.Series(labels(len(X), 300), name="label"))
    whole = (sampler := smote()).fit_resample(X, y)
    for found, expected in zip(smote(verbose=True).fit_resample(X, y), whole, strict=True):
        assert_same(found, expected)
    assert "survey" in capsys.readouterr().err
    for number, batch in enumerate(sampler.iter_samples(9_000)):
        start = len(X) + number * 9_000
        for found, expected in zip(batch, whole, strict=True):
            assert_same(found, rows(expected, start, start + 9_000))
    assert number == 2


@every_library
@either_frame
def test_nothing_to_add(library, frame):
    y = SERIES[library](pd.Series(np.arange(N) % 2, name="label"))
    assert not any(resample(smote(), CONTAINERS[library](frame()), y))


@pytest.mark.parametrize("frame", [floats, mixed, lambda: mixed().astype(object)])
@pytest.mark.parametrize("y", [Y, np.arange(N) % 2], ids=["grown", "balanced"])
def test_pandas_results_share_nothing_writable(frame, y):
    X, y = frame(), pd.Series(y)
    before = copy.deepcopy((X, y))
    sampler = smote()
    results = [*sampler.fit_resample(X, y), sampler.carry(y)]
    expected = copy.deepcopy(sampler.sample()[0])
    for result in (*results, sampler.sample()[0]):
        result.index.name = "changed"
        if result.ndim == 2:
            result.columns.name = "changed"
        # Writing to a column's array goes around pandas' copy on write.
        for column in [result] if result.ndim == 1 else [result[name] for name in result]:
            if isinstance(column.dtype, np.dtype):
                assert not any(np.shares_memory(column, old) for old in (y, *map(X.get, X)))
            elif len(column):
                column.array[:] = column.array[-1]
    assert_same(X, before[0])
    assert_same(y, before[1])
    assert_same(sampler.sample()[0], expected)


def test_writing_to_a_polars_result_leaves_the_input():
    X = pl.DataFrame(VALUES)
    result = smote().fit_resample(X, np.arange(N) % 2)[0]
    result[0, 0] = 99.0
    assert X[0, 0] == VALUES[0, 0] != result[0, 0]


@every_library
@either_frame
def test_a_fitted_sampler_pickles_and_lets_go_of_the_input(library, frame):
    X, y = CONTAINERS[library](frame()), SERIES[library](pd.Series(Y, name="label"))
    sampler = smote().fit(X, y)
    expected, alive = sampler.sample(), weakref.ref(X)
    del X
    assert alive() is None
    for found, wanted in zip(pickle.loads(pickle.dumps(sampler)).sample(), expected, strict=True):
        assert_same(found, wanted)
    assert sampler.feature_names_in_.tolist() == list(frame())


@pytest.mark.parametrize("dtype", ["float64", "Float64", "Int32", "Int8", "boolean", "category"])
def test_peak_memory(dtype):
    values = np.random.default_rng(0).integers(0, 2 if dtype == "boolean" else 100, (30_000, 40))
    X, y = pd.DataFrame(values).astype(dtype), labels(len(values), 100)
    X = X.mask(values == values[::-1]).assign(x=np.linspace(0, 1, len(X)))
    smote().fit_resample(X, y)  # Compiling takes memory too.
    tracemalloc.start()
    result = smote().fit_resample(X, y)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * result.memory_usage().sum() + 2**21


def test_a_result_too_large_is_refused():
    with pytest.raises(MemoryError, match="iter_samples"):
        smote(sampling_strategy={1: 10**13}).fit_resample(mixed(), Y)


LABELS = {
    "text": pd.Series(["sound", "fraud"]),
    "objects": pd.Series(["sound", "fraud"], dtype=object),
    "categories": pd.Series(pd.Categorical(["b", "a"], ["unused", "b", "a"], ordered=True)),
    "bool": pd.Series([False, True]),
    "boolean": pd.Series([False, True], dtype="boolean"),
    "huge": pd.Series([2**60, 2**60 + 1], dtype="Int64"),
    "arrow": pd.Series([3, 4], dtype="int8[pyarrow]"),
    "floats": pd.Series([0.0, 1.0], dtype="float32"),
    "days": pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02"])),
}


@every_library
@pytest.mark.parametrize("classes", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("as_frame", [False, True])
def test_labels_of_any_dtype(library, classes, as_frame):
    y = classes.iloc[Y].reset_index(drop=True).rename("label")
    y = CONTAINERS[library](y.to_frame()) if as_frame else SERIES[library](y)
    rare = classes.tolist()[1]
    sampler = smote(sampling_strategy={rare: 100})
    resample(sampler, floats(), y)
    assert sampler.sampling_strategy_ == {rare: 60}
    assert cells(sampler.sample()[1]) == ([[rare] * 60] if as_frame else [rare] * 60)


@pytest.mark.parametrize("kind", ["text", "categories", "huge", "boolean"])
def test_labels_in_an_extension_array(kind):
    y = LABELS[kind].array[Y]
    expected = smote().fit_resample(floats(), pd.Series(y))[1].array
    sampler = smote()
    for found in (sampler.fit_resample(floats(), y)[1], sampler.carry(y)):
        pd.testing.assert_extension_array_equal(found, expected)


@every_library
@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_one_hot_labels(library, dtype):
    classes = Y + labels(N, 20, seed=1) * Y
    y = pd.get_dummies(classes, prefix="class", dtype=dtype)
    expected = resample(plain := smote(), floats(), classes)
    assert resample(sampler := smote(), floats(), CONTAINERS[library](y)) == expected
    assert cells(sampler.sample()[1]) == cells(np.eye(3)[plain.sample()[1]])


@every_library
@pytest.mark.parametrize(
    ("y", "message"),
    [
        *[
            (pd.Series(Y).astype(dtype).mask(np.arange(N) == 7), "missing label.* row 7")
            for dtype in (float, "Int64", "boolean", "str", "category", object)
        ],
        (pd.Series(VALUES[:, 0]), "continuous"),
        (pd.Series(Y[:50]), "differ in length"),
        (pd.Series(["a"] * N), "only one class"),
        (pd.DataFrame({"a": Y, "b": Y}), "Multilabel"),
        (pd.DataFrame({"a": Y, "b": "text"}), "Multilabel"),
    ],
)
def test_bad_labels(library, y, message):
    with pytest.raises(ValueError, match=message):
        smote().fit(floats(), (SERIES if y.ndim == 1 else CONTAINERS)[library](y))


@every_library
def test_errors_name_the_column(library):
    convert = CONTAINERS[library]
    for parameter in ("categorical_features", "passthrough", "bounds"):
        with pytest.raises(ValueError, match=f"{parameter} names the column 'amont'.*'amount'"):
            smote(**{parameter: {"amont": (0, 1)}}).fit(convert(floats().assign(amount=1)), Y)
    with pytest.raises(ValueError, match="infinity in column 'last', row 3"):
        smote().fit(convert(mixed().assign(last=np.where(np.arange(N) == 3, np.inf, 0))), Y)
    with pytest.raises(TypeError, match="'tags' cannot be categorical"):
        smote(categorical_features=["tags"]).fit(convert(floats().assign(tags=[[1]] * N)), Y)
    with pytest.raises(ValueError, match="no rows"):
        smote().fit(convert(mixed()[:0]), SERIES[library](pd.Series(Y[:0])))
    with pytest.raises(ValueError, match="no columns"):
        smote().fit(convert(floats()[[]]), Y)
    with pytest.raises(ValueError, match="2-D"):
        smote().fit(SERIES[library](floats()["a"]), Y)


@every_sampler
@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (floats().set_axis(list("aba"), axis=1), ValueError, "2 columns called 'a'"),
        (pa.table([Y, Y], names=["a", "a"]), ValueError, "2 columns called 'a'"),
        (floats().assign(zip=[75001] * (N - 1) + ["N1"]), TypeError, "'zip' mixes.*75001.*'N1'"),
        ([[1.5, "a"]] * (N - 1) + [[2.5, 3]], TypeError, "column 1 mixes"),
        ([[1.5, 2.5]] * (N - 1) + [[2.5]], ValueError, "differ in length.*row 199"),
        (dict(floats()), TypeError, "is a dict"),
        (floats().to_records(), TypeError, "is a structured array"),
        (nw.from_native(floats()), TypeError, "Convert it to pandas"),
        (pl.DataFrame(VALUES).lazy(), TypeError, r"X\.collect\(\)"),
        (dd.from_pandas(floats(), 2), TypeError, r"X\.compute\(\).*fastmcs\.dask"),
    ],
)
def test_bad_tables(make, X, error, message):
    with pytest.raises(error, match=message):
        make().fit_resample(X, Y)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_no_other_library_is_needed(library):
    frame = {"pyarrow": "table"}.get(library, "DataFrame")
    code = f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {{"pandas", "polars", "pyarrow"}} - {{"{library}"}}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
import {library}, fastmcs
columns = dict(a=[1, None, 5, 4, 9, 7], b=["u", "v", None, "u", "v", "u"])
for X in ({library}.{frame}(columns), list(zip(*columns.values()))):
    assert len(fastmcs.SMOTE().fit_resample(X, [1, 0, 1, 0, 0, 0])[0]) == 8
"""
    subprocess.run([sys.executable, "-c", code], check=True)
