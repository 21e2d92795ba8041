import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from fastmcs import ADASYN, MCSGMM, SMOTE, Chain, RandomUnderSampler, resample_file
from fastmcs._backends.files.parquet import ParquetReader
from fastmcs._backends.files.source import FileSource
from tests.etl.data import every_method, in_memory, payments


@pytest.fixture
def resample(tmp_path):
    def run(sampler, source, **options):
        if isinstance(source, pd.DataFrame | pa.Table):
            table, source = pa.table(source), tmp_path / "in.parquet"
            pq.write_table(table, source, row_group_size=50)
        destination = tmp_path / "out.parquet"
        options = {"target": "label", "overwrite": True} | options
        run.report = resample_file(sampler, source, destination, **options)
        return pq.read_table(destination)

    return run


@pytest.mark.parametrize("batch_rows", [None, 17])
@every_method
def test_a_file_gives_the_rows_that_memory_does(resample, make, batch_rows):
    ours, theirs = make(random_state=3), make(random_state=3)
    result = resample(ours, payments(), batch_rows=batch_rows).to_pandas()
    expected = in_memory(theirs, payments()).reset_index(drop=True)
    assert_frame_equal(result, expected, check_exact=True)
    assert ours.report_ == theirs.report_


def test_the_schema_and_the_real_rows_are_kept(resample):
    n, rng = 90, np.random.default_rng(1)
    columns = {
        "single": pa.array(rng.normal(size=n), pa.float32()),
        "tiny": pa.array(rng.integers(0, 256, n), pa.uint8(), mask=rng.random(n) < 0.2),
        "huge": pa.array(rng.integers(2**62, 2**63, n)),
        "label": pa.array(["a", "a", "b"] * 30).dictionary_encode(),
        "price": pa.array([decimal.Decimal(i) / 100 for i in range(n)], pa.decimal128(9, 2)),
        "at": pa.array(rng.integers(0, 2**60, n), pa.timestamp("ns", "Europe/Paris")),
        "tags": pa.array([[i, i] for i in range(n)]),
        "a.b": pa.array([{"c": i} for i in range(n)]),
        "a": pa.array([{"b": i} for i in range(n)]),
        "nothing": pa.nulls(n),
    }
    table = pa.table(columns).replace_schema_metadata({"owner": "risk"})
    table = table.cast(table.schema.set(0, table.field(0).with_nullable(False)))
    result = resample(SMOTE(random_state=0), table, batch_rows=20, provenance=True)
    assert result.schema.metadata == {b"owner": b"risk"}
    assert list(result.schema)[:-2] == list(table.schema)
    assert result[:n].drop_columns(["synthetic", "parent_row"]).to_pylist() == table.to_pylist()
    copied = ["huge", "label", "price", "at", "tags", "a.b", "a"]
    parents = table.take(result["parent_row"])
    assert result.select(copied).to_pylist() == parents.select(copied).to_pylist()


def test_a_saved_index_is_copied_and_not_drawn(resample):
    frame = payments().sample(frac=1, random_state=0)
    result = resample(SMOTE(random_state=0), frame).to_pandas()
    expected = in_memory(sampler := SMOTE(random_state=0), frame)
    assert_frame_equal(result, expected.set_axis(sampler.carry(frame.index)), check_exact=True)


def test_only_synthetic_rows_with_their_parents(resample):
    sampler = ADASYN(random_state=0)
    whole = resample(sampler, payments(), provenance=True, batch_rows=31).to_pandas()
    new = resample(sampler, payments(), provenance=True, only_synthetic=True).to_pandas()
    assert_frame_equal(new, whole[whole.synthetic].reset_index(drop=True))
    assert new.parent_row.tolist() == sampler.provenance().parent.tolist()
    assert whole.parent_row[~whole.synthetic].tolist() == list(range(240))
    with pytest.raises(ValueError, match="adds a column 'synthetic'"):
        resample(sampler, whole, provenance=True)


def test_balanced_rows_gain_none(resample):
    table = pa.table({"x": [0.5, 1.5, 2.5, 3.5], "label": [0, 1, 0, 1]})
    assert resample(MCSGMM(), table) == table
    assert resample(MCSGMM(), table, only_synthetic=True) == table[:0]


def test_the_report_repeats_a_run(resample, tmp_path):
    frame = payments().assign(label=lambda f: (f.label == "fraud").astype(int))
    first = resample(MCSGMM(sampling_strategy={1: 99}), frame, report=tmp_path / "run.json")
    report = json.loads((tmp_path / "run.json").read_text())
    assert report["counts_after"]["1"] == 99
    assert report["parameters"]["random_state"] == report["seed"]
    again = resample(MCSGMM(**report["parameters"]), frame)
    assert_frame_equal(again.to_pandas(), first.to_pandas(), check_exact=True)


def test_each_group_gets_what_it_would_alone(resample, monkeypatch):
    frame = payments(600).assign(site=np.tile([3, 1, 2], 200))
    monkeypatch.setattr("fastmcs._backends.files.reader.KEPT_BYTES", 10_000)
    reads, read = [], ParquetReader._read
    monkeypatch.setattr(ParquetReader, "_read", lambda *args: reads.append(1) or read(*args))
    options = {"within": "site", "provenance": True, "batch_rows": 64}
    result = resample(ADASYN(random_state=5), frame, **options).to_pandas()
    assert len(reads) == 3
    assert_frame_equal(result[frame.columns][:600], frame)
    for site, rows in frame.groupby("site"):
        alone = ADASYN(random_state=5, passthrough=["site"])
        expected = in_memory(alone, rows).set_axis(alone.carry(rows.index))
        found = result[result.site == site].set_index("parent_row").rename_axis(None)
        assert_frame_equal(found[frame.columns], expected, check_exact=True)
        assert resample.report["groups"][site] == alone.report_.to_dict()
    assert resample.report["counts_after"] == result.label.value_counts().to_dict()


@every_method
def test_groups_and_provenance_for_every_method(resample, make):
    frame = payments(600).assign(site=np.tile([3, 1, 2], 200))
    options = {"within": "site", "provenance": True, "batch_rows": 64}
    result = resample(make(random_state=5), frame, **options).to_pandas()
    assert result.synthetic.is_monotonic_increasing
    assert result.parent_row[~result.synthetic].is_monotonic_increasing
    for site, rows in frame.groupby("site"):
        alone, rows = make(random_state=5), rows.drop(columns="site")
        expected = in_memory(alone, rows).set_axis(alone.carry(rows.index))
        found = result[result.site == site].set_index("parent_row").rename_axis(None)
        assert_frame_equal(found[rows.columns], expected, check_exact=True)
    assert resample.report["counts_after"] == result.label.value_counts().to_dict()


def test_picking_rows_at_random_reads_only_the_labels_before_it_writes(resample, monkeypatch):
    reads, read = [], ParquetReader._read
    monkeypatch.setattr(ParquetReader, "_read", lambda *args: reads.append(args[1]) or read(*args))
    resample(RandomUnderSampler(), payments())
    assert reads == [["label"], ["label"], list(payments())]


def test_a_bad_parameter_of_a_later_step_is_refused_before_the_first_runs(resample, monkeypatch):
    monkeypatch.setattr(FileSource, "fold", None)
    with pytest.raises(ValueError, match="k_neighbors must be at least 1"):
        resample(Chain(RandomUnderSampler(), SMOTE(k_neighbors=0)), payments())


def test_groups_that_cannot_be_resampled(resample):
    frame = payments().assign(site=lambda f: np.where((f.id < 120) & (f.label == "ok"), "b", "a"))
    with pytest.warns(UserWarning, match="one class, and stay as they are: site = 'b'"):
        result = resample(SMOTE(), frame, within="site", only_synthetic=True)
    assert set(result["site"].to_pylist()) == {"a"}
    with pytest.raises(ValueError, match="No group has rows of two classes"):
        resample(SMOTE(), frame.assign(site=frame.label), within="site")
    with pytest.raises(ValueError, match="'score' has no value in row"):
        resample(SMOTE(), frame, within="score")
    with pytest.raises(ValueError, match=r"with city = '.*asks for 2 rows"):
        resample(SMOTE(sampling_strategy={"fraud": 2}), frame, within="city")


def test_a_folder_is_read_in_natural_order(resample, tmp_path):
    frame, folder = payments(), tmp_path / "parts [1]*"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    frame[:0].drop(columns="day").assign(day=None).to_parquet(folder / "part.99.parquet")
    for number in range(12):
        part = frame[number * 20 : number * 20 + 20]
        part = part.astype({"age": "int8"}).iloc[:, ::-1] if number % 2 else part
        part.to_parquet(folder / f"part.{number}.parquet")
    result = resample(SMOTE(random_state=0), folder).to_pandas()
    assert_frame_equal(result, in_memory(SMOTE(random_state=0), frame), check_exact=True)
    frame.assign(extra=1).to_parquet(folder / "part.13.parquet")
    with pytest.raises(ValueError, match=r"part\.13\.parquet' has the column 'extra'"):
        resample(SMOTE(), folder)


def test_files_with_categories_of_their_own(resample, tmp_path):
    (tmp_path / "parts").mkdir()
    frame = payments().assign(shop=[f"shop {row}" for row in range(240)])
    for start in (0, 120):
        part = frame[start : start + 120].astype({"shop": "category", "label": "category"})
        part.to_parquet(tmp_path / f"parts/{start}.parquet", index=False)
    result = resample(SMOTE(random_state=0), tmp_path / "parts").to_pandas()
    expected = in_memory(SMOTE(random_state=0), frame)
    assert_frame_equal(result.astype({"shop": "str", "label": "str"}), expected)


def test_partition_folders_are_columns(resample, tmp_path):
    frame = payments()
    frame.to_parquet(tmp_path / "hive", partition_cols=["label", "code"], index=False)
    result = resample(SMOTE(), tmp_path / "hive").to_pandas()
    real = result[:240].sort_values("id", ignore_index=True)
    assert_frame_equal(real[frame.columns], frame)
    assert result.label.value_counts().nunique() == 1


def test_hidden_names_are_passed_over_but_not_partitions(resample, tmp_path):
    for name in ("_site=a%20b/1", "_site=__HIVE_DEFAULT_PARTITION__/2", "_temporary/3", "x/.4"):
        (path := tmp_path / "hive" / name).parent.mkdir(parents=True)
        payments().to_parquet(path)
    result = resample(SMOTE(sampling_strategy={}), tmp_path / "hive")
    assert result["_site"].to_pylist() == [None] * 240 + ["a b"] * 240


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.rename(columns={"label": "Labels"}), "Did you mean 'Labels'"),
        (lambda f: f.assign(label=f.label.where(f.id != 170)), "no value in row 70 "),
        (lambda f: f.assign(amount=f.amount.where(f.id != 170, np.inf)), "'amount', row 70"),
        (lambda f: f.assign(label=f.label.where(f.id != 170, "OK ")), "both 'ok' and 'OK '"),
        (lambda f: f.assign(label=f.amount), "continuous"),
        (lambda f: f.assign(label=1), "only one class"),
        (lambda f: f[:0], "no rows"),
    ],
)
def test_bad_rows_leave_no_file(resample, tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        resample(SMOTE(), change(payments()), batch_rows=16)
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


def test_similar_labels_can_be_merged_or_kept(resample):
    clean = payments()
    frame = clean.assign(label=clean.label.where(clean.id > 130, clean.label.str.upper()))
    merged = resample(SMOTE(random_state=0), frame, similar_labels="merge").to_pandas()
    assert_frame_equal(merged[:240], frame)
    assert_frame_equal(merged[240:], in_memory(SMOTE(random_state=0), clean)[240:])
    resample(SMOTE(sampling_strategy={"FRAUD": 50}), frame, similar_labels="keep")
    assert resample.report["counts_after"]["FRAUD"] == 50
