"""Chunks of one input, as files and clusters hand them over."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastmcs._tables import as_labels, as_table
from fastmcs_kernels.survey.scan import gather
from tests.tables.shared import CONTAINERS, SERIES, cells, every_library, labels, resample, smote

TEXTS = [["b", "a", None], [], [None, None], ["c", "a"]]
NUMBERS = [[1, 2, 3], [], [None, None], [2**40, None]]


def chunk(text, numbers):
    categories = pd.Categorical(pd.array(text, "str"))
    return pd.DataFrame(
        {"k": categories, "s": pd.array(text, "str"), "n": pd.array(numbers, "Int64")}
    )


def travelled(value):
    return pickle.loads(pickle.dumps(value))


@every_library
def test_chunks_match_by_value_and_join(library):
    frames = [CONTAINERS[library](frame) for frame in map(chunk, TEXTS, NUMBERS)]
    schema = as_table(frames[0]).schema
    tables = [as_table(frame, schema) for frame in frames]
    for table in tables:
        table.cells()
    tables = [travelled(table) for table in tables]
    for column in (0, 1):
        levels = travelled(tables[0].levels(column))
        code = dict(zip(TEXTS[0], tables[0].codes(column, levels), strict=True))
        assert len(set(code.values())) == 3
        for table, text in zip(tables, TEXTS, strict=True):
            assert table.codes(column, levels).tolist() == [code.get(cell, -1) for cell in text]
    whole = tables[1].concat([table.take(np.arange(len(table))) for table in tables])
    assert cells(whole.data) == [sum(parts, []) for parts in (TEXTS, TEXTS, NUMBERS)]  # noqa: RUF017
    assert as_table(whole.data).schema.kinds.tolist() == schema.kinds.tolist()
    found = gather(whole.cells(), np.arange(len(whole)))[:, 0]
    np.testing.assert_array_equal(found, [1, 2, 3, np.nan, np.nan, 2**40, np.nan])


def test_pandas_categories_are_united():
    first, *others = (as_table(frame) for frame in map(chunk, TEXTS, NUMBERS))
    assert first.concat(others).data["k"].cat.categories.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_chunk_with_no_value_takes_the_inputs_schema(container):
    first = as_table(container({"n": [1.5, 2.5], "s": ["a", "b"]}))
    empty = as_table(container({"n": [None], "s": [None]}), first.schema)
    assert np.isnan(gather(empty.cells(), np.arange(1))).tolist() == [[True]]
    assert cells(first.concat([empty]).data) == [[1.5, 2.5, None], ["a", "b", None]]


@every_library
def test_labels_of_chunks(library):
    texts = [["b", "a", "b"], [], ["c", "a"]]
    series = [pd.Series(text, dtype="str").astype("category") for text in texts]
    parts = [travelled(as_labels(SERIES[library](part))) for part in series]
    assert [part.counts() for part in parts] == [{"a": 1, "b": 2}, {}, {"a": 1, "c": 1}]
    assert parts[0].matches("c").tolist() == [False] * 3
    whole = parts[0].concat(parts[1:])
    assert whole.counts() == {"a": 2, "b": 2, "c": 1}
    assert whole.matches("a").tolist() == [False, True, False, False, True]


def test_dictionaries_whose_union_outgrows_their_indices():
    kind = pa.dictionary(pa.int8(), pa.string())
    texts = [[f"{part} {at}" for at in range(100)] for part in range(9)]
    coded = pa.chunked_array([pa.array(text).cast(kind) for text in texts])
    x, y = np.random.default_rng(0).normal(size=900), labels(900, 300)
    expected = resample(smote(), pa.table({"x": x, "k": coded.cast(pa.string())}), y)
    assert resample(smote(), pa.table({"x": x, "k": coded}), y) == expected


def test_long_chunks_of_an_arrow_table():
    rng, y = np.random.default_rng(0), labels(70_000, 50)
    table = pa.table({"x": rng.normal(size=len(y)), "s": rng.choice(["left", "right"], len(y))})
    chunked = pa.concat_tables([table[:0], table[:30_000], table[:0], table[30_000:]])
    sampler = smote(sampling_strategy={1: 500})
    assert resample(sampler, chunked, y) == resample(sampler, table, y)
