"""The `constraint` parameter."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import fastmcs
from fastmcs import PDFOS, SMOTE
from tests.etl.data import in_memory
from tests.samplers.shared import every_sampler
from tests.tables.shared import CONTAINERS, cells, labels, with_missing

rng = np.random.default_rng(0)
START = rng.normal(size=900)
X = pd.DataFrame({"start": START, "end": START + rng.random(900) ** 3, "kind": ["a", "b"] * 450})
Y = labels(900, 150)


def ordered(rows):
    return rows["start"] <= rows["end"]


def outside_stripes(rows):
    return (rows["start"] * 20 % 1 < 0.4) | rows["start"].isin(START)


@every_sampler
def test_invalid_rows_are_drawn_again_and_then_copied(make):
    free, sampler = make(), make(constraint=outside_stripes)
    before, new = (s.fit_resample(X, Y)[0][len(X) :] for s in (free, sampler))
    valid, parent = outside_stripes(before), sampler.provenance().parent
    assert outside_stripes(new).all()
    assert_frame_equal(new[valid], before[valid])
    assert_array_equal(parent, free.provenance().parent)
    found = sampler.report_.to_dict()["classes"][1]
    copies = (new.to_numpy() == X.to_numpy()[parent]).all(axis=1) & ~valid
    assert 0 < found["rows_copied"] <= copies.sum() < found["rows_redrawn"] / 2
    assert found["rows_redrawn"] == (~valid).sum()
    assert f"were drawn again: {found['rows_redrawn']}" in str(sampler.report_)
    assert make(constraint=outside_stripes).fit(X, Y).report_ == sampler.report_
    assert_frame_equal(pd.concat(rows for rows, _ in sampler.iter_samples(77)), new)


def test_provenance_is_that_of_the_last_draw():
    sampler = SMOTE(constraint=outside_stripes, random_state=0).fit(X, Y)
    parent, partner, step = sampler.provenance()
    assert (partner < 0).sum() == sampler.report_.to_dict()["classes"][1]["rows_copied"]
    expected = START[parent] + step * (START[partner] - START[parent])
    assert_allclose(sampler.sample()[0].start, expected)


def test_every_container_gives_the_same_rows():
    expected = cells(PDFOS(constraint=ordered, random_state=0).fit(X, Y).sample()[0])
    assert cells(PDFOS(random_state=0).fit(X, Y).sample()[0]) != expected
    for table, constraint in [
        (CONTAINERS["polars"](X), ordered),
        (CONTAINERS["arrow"](X), lambda rows: pc.less_equal(rows["start"], rows["end"])),
        (X.to_numpy(), lambda rows: rows[:, 0] <= rows[:, 1]),
    ]:
        sampler = PDFOS(constraint=constraint, random_state=0)
        assert cells(sampler.fit(table, Y).sample()[0]) == expected


def test_files_and_dask_give_the_same_rows(tmp_path):
    frame, make = X.assign(label=Y), lambda: PDFOS(constraint=ordered, random_state=0)
    expected = in_memory(sampler := make(), frame)
    frame.to_parquet(source := tmp_path / "in.parquet")
    out = tmp_path / "out.parquet"
    report = fastmcs.resample_file(make(), source, out, target="label", batch_rows=99)
    assert_frame_equal(pd.read_parquet(out), expected, check_exact=True)
    assert report["classes"] == sampler.report_.to_dict()["classes"]
    lazy = dd.from_pandas(frame, npartitions=4)
    found = fastmcs.dask.fit_resample(make(), lazy, target="label", partition_rows=99).compute()
    assert_frame_equal(found, expected, check_exact=True, check_dtype=False)


def test_real_rows_that_break_it_get_a_warning():
    nullable = X.assign(end=with_missing(X.end, "Float64"))
    with pytest.warns(UserWarning, match="class 1 break the constraint"):
        new = PDFOS(constraint=ordered, random_state=0).fit(nullable, Y).sample()[0]
    assert ordered(new.dropna()).all()


@pytest.mark.parametrize(
    ("constraint", "error", "message"),
    [
        ("start <= end", TypeError, "must be a function"),
        (lambda rows: rows.start, TypeError, "True or False for each row, got float64"),
        (lambda rows: None, TypeError, "True or False"),
        (lambda rows: True, ValueError, "one value for each of the 600 rows"),
        (lambda rows: rows[["start", "end"]] > 0, ValueError, r"shape \(600, 2\)"),
    ],
)
def test_a_bad_constraint(constraint, error, message):
    with pytest.raises(error, match=message):
        SMOTE(constraint=constraint).fit_resample(X, Y)
