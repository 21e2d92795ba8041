import contextlib
import os
import uuid
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from fastmcs import ADASYN, MCSGMM, SMOTE, resample_file
from fastmcs._engine.resampling import Resampling
from fastmcs.dask import fit_resample
from tests.etl.data import SAMPLERS, every_method, in_memory, payments

FRAME = payments().assign(day=lambda frame: frame.day.astype("datetime64[ms]"))


@pytest.fixture(autouse=True)
def dtypes_as_given():
    with dask.config.set({"dataframe.convert-string": False}):
        yield


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path_factory.mktemp("workers"),
    )
    with Client(cluster, set_as_default=False) as client:
        yield client
    # After losing a worker, some releases of distributed never finish closing.
    with contextlib.suppress(TimeoutError):
        cluster.close(timeout=30)


def awkward_partitions():
    """Some are empty, one has no rare row, and each has categories of its own."""
    frame = pd.concat([FRAME[FRAME.label == "ok"][:30], FRAME], ignore_index=True)
    edges = [0, 0, 30, 32, 32, *range(50, 271, 20), 270]
    parts = [frame[start:stop] for start, stop in pairwise(edges)]
    parts = [
        part.assign(**{c: pd.Categorical(part[c], part[c].unique()) for c in ("city", "label")})
        for part in parts
    ]
    meta = dd.utils.clear_known_categories(parts[1][:0])
    return frame, dd.from_delayed(list(map(dask.delayed, parts)), meta=meta)


def assert_same_rows(result, expected):
    found = result.compute().astype({"city": "str", "label": "str"})
    assert_frame_equal(found, expected, check_exact=True)


@every_method
def test_partitions_give_the_rows_that_memory_does(make):
    frame, lazy = awkward_partitions()
    ours, theirs = make(random_state=3), make(random_state=3)
    result = fit_resample(ours, lazy, target="label", partition_rows=70)
    assert_same_rows(result, in_memory(theirs, frame))
    assert ours.report_ == theirs.report_


@pytest.mark.parametrize(
    ("name", "only_synthetic"),
    [*((name, False) for name in SAMPLERS), *((name, True) for name in ("smote", "four steps"))],
)
def test_groups_and_provenance_are_as_in_a_file(name, only_synthetic, tmp_path):
    make = SAMPLERS[name]
    frame = payments(500).assign(site=np.random.default_rng(0).choice(["n", "s", "e"], 500))
    frame = frame.assign(site=frame.site.mask((frame.id < 130) & (frame.label == "ok"), "alone"))
    frame.to_parquet(source := tmp_path / "in.parquet")
    options = {"target": "label", "within": "site", "provenance": True}
    options["only_synthetic"] = only_synthetic
    with pytest.warns(UserWarning, match="site = 'alone'"):
        resample_file(make(random_state=2), source, tmp_path / "out.parquet", **options)
    lazy, expected = (
        dd.from_pandas(frame, npartitions=11),
        pd.read_parquet(tmp_path / "out.parquet"),
    )
    with pytest.warns(UserWarning, match="site = 'alone'"):
        found = fit_resample(make(random_state=2), lazy, partition_rows=40, **options).compute()
    assert_frame_equal(found.reset_index(drop=True), expected, check_exact=True)
    if expected.synthetic.any():
        assert (np.diff(found.index) == 1).all()
    else:
        assert found.index.tolist() == expected.parent_row.tolist()


def test_a_parquet_folder_with_an_index_of_its_own(tmp_path):
    frame = FRAME.set_index("id").astype({"city": "category"})
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    result = fit_resample(ADASYN(random_state=0), dd.read_parquet(tmp_path), target="label")
    assert_same_rows(result, in_memory(ADASYN(random_state=0), FRAME.set_index("id")))
    result.to_parquet(tmp_path / "out")
    assert len(pd.read_parquet(tmp_path / "out")) == len(result)


def test_types_come_from_the_partitions_and_not_from_meta():
    first, second = payments()[:200], payments()[200:]
    first = first.assign(amount=first.amount.astype(int))
    second = second.assign(label="ok", day=None)
    lazy = dd.from_map(
        lambda at: (first, second)[at], [0, 1], meta=first[:0], enforce_metadata=False
    )
    result = fit_resample(ADASYN(random_state=0), lazy, target="label")
    assert_same_rows(result, in_memory(ADASYN(random_state=0), pd.concat([first, second])))


def test_rows_are_drawn_only_when_asked_for(monkeypatch):
    drawn, draw = [], Resampling.new_rows
    monkeypatch.setattr(Resampling, "new_rows", lambda *args: drawn.append(args) or draw(*args))
    sampler, lazy = SMOTE(sampling_strategy={"fraud": 10**5}), dd.from_pandas(FRAME, npartitions=3)
    result = fit_resample(sampler, lazy, target="label", only_synthetic=True, partition_rows=5_000)
    assert drawn == []
    assert set(result.partitions[-1].compute().label) == {"fraud"}
    assert len(drawn) == 1
    assert len(sampler._plans().held.table) == (FRAME.label == "fraud").sum()


def test_a_balanced_frame_gains_no_rows():
    lazy = dd.from_dict({"x": [0.5, 1.5, 2.5, 3.5], "label": [0, 1, 0, 1]}, npartitions=2)
    assert len(fit_resample(SMOTE(), lazy, target="label")) == 4
    assert len(fit_resample(SMOTE(), lazy, target="label", only_synthetic=True)) == 0


def test_bad_input():
    lazy = dd.from_pandas(FRAME, npartitions=3)
    with pytest.raises(ValueError, match="Did you mean 'label'"):
        fit_resample(SMOTE(), lazy, target="lable")
    with pytest.raises(TypeError, match="Dask DataFrame"):
        fit_resample(SMOTE(), FRAME, target="label")
    with pytest.raises(TypeError, match="one of fastmcs's"):
        fit_resample("smote", lazy, target="label")
    with pytest.raises(ValueError, match=r"In partition 1: .*missing label"):
        fit_resample(SMOTE(), lazy.assign(label=lazy.label.where(lazy.id != 200)), target="label")
    with pytest.raises(ValueError, match=r"In partition 0: .*'score' has no value in row"):
        fit_resample(SMOTE(), lazy.partitions[0], target="label", within="score")
    with pytest.raises(ValueError, match="adds a column 'synthetic'"):
        fit_resample(SMOTE(), lazy.assign(synthetic=1), target="label", provenance=True)
    with pytest.raises(ValueError, match="no rows"):
        fit_resample(SMOTE(), lazy[lazy.id < 0], target="label")


def test_a_frame_that_changes_between_passes_is_an_error():
    seeds = iter(range(100))
    lazy = dd.from_map(
        lambda _: FRAME.sample(frac=1, random_state=next(seeds)), [0], meta=FRAME[:0]
    )
    with pytest.raises(ValueError, match="persist"):
        fit_resample(SMOTE(), lazy, target="label")


@pytest.mark.parametrize("make", [MCSGMM, ADASYN, SAMPLERS["four steps"]])
def test_on_a_cluster(client, make):
    frame, lazy = awkward_partitions()
    expected = in_memory(make(random_state=1), frame)
    with dask.config.set(scheduler=client.get):
        result = fit_resample(make(random_state=1), lazy, target="label", partition_rows=70)
        assert_same_rows(result, expected)


def test_a_worker_lost_midway(client, tmp_path):
    def load(number):
        (tmp_path / f"{number}-{uuid.uuid4()}").touch()
        # The third reading of a partition is the search for neighbours.
        if number == 5 and len(list(tmp_path.glob("5-*"))) == 3:
            os._exit(1)
        return FRAME[number * 30 : number * 30 + 30]

    lazy = dd.from_map(load, np.arange(8), meta=FRAME[:0])
    expected = in_memory(ADASYN(random_state=1), FRAME)
    workers = set(client.nthreads())
    with dask.config.set(scheduler=client.get):
        assert_same_rows(fit_resample(ADASYN(random_state=1), lazy, target="label"), expected)
    assert len(workers - set(client.nthreads())) == 1
