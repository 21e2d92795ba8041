import os
import signal
import subprocess
import sys
import time

import pytest

from fastmcs import ADASYN, SMOTE, resample_file
from fastmcs._backends.files.source import FileSource
from tests.etl.data import payments

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and limits")


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    payments().to_parquet("data/in.parquet")
    return tmp_path / "data/in.parquet"


@pytest.fixture
def contents(tmp_path):
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def resample(destination="out.parquet", source="data/in.parquet", **options):
    return resample_file(ADASYN(random_state=0), source, destination, target="label", **options)


def before_drawing(monkeypatch, action):
    draw = FileSource.emit
    monkeypatch.setattr(FileSource, "emit", lambda *args: (action(), draw(*args)))


@pytest.mark.parametrize("name", ["out.parquet", "run.json"])
def test_an_existing_file_is_replaced_only_on_request(tmp_path, contents, name):
    (tmp_path / name).write_text("earlier")
    (tmp_path / name).chmod(0o600)
    before, mode = contents(), (tmp_path / name).stat().st_mode
    with pytest.raises(FileExistsError, match="overwrite=True"):
        resample(report="run.json")
    assert contents() == before
    resample(report="run.json", overwrite=True)
    assert sorted(os.listdir()) == ["data", "out.parquet", "run.json"]
    assert (tmp_path / name).read_bytes() != b"earlier"
    assert (tmp_path / name).stat().st_mode == mode


@posix_only
@pytest.mark.parametrize("role", ["destination", "report"])
@pytest.mark.parametrize(
    ("origin", "name", "message"),
    [
        ("data/in.parquet", "data/../data/in.parquet", "is the source"),
        ("data/in.parquet", "soft.parquet", "is the source"),
        ("soft.parquet", "hard.parquet", "is the source"),
        ("data", "hard.parquet", "is the source"),
        ("data", "data/new.parquet", "inside the source folder"),
        ("data", "alias/new.parquet", "inside the source folder"),
        ("data", "outside/new.parquet", "inside the source folder"),
        ("data/in.parquet", "outside", "is a folder"),
    ],
)
def test_the_source_is_never_written(source, contents, role, origin, name, message):
    os.symlink(source, "soft.parquet")
    os.link(source, "hard.parquet")
    os.symlink("data", "alias")
    os.mkdir("outside")
    os.symlink("../outside", "data/more")
    before = contents()
    with pytest.raises(ValueError, match=message):
        resample(source=origin, overwrite=True, **{role: name})
    assert contents() == before


def test_the_report_is_not_the_destination():
    with pytest.raises(ValueError, match="two outputs"):
        resample(report="./out.parquet", overwrite=True)


def test_a_destination_that_appears_meanwhile_is_kept(tmp_path, monkeypatch):
    before_drawing(monkeypatch, lambda: (tmp_path / "out.parquet").write_text("another job's"))
    with pytest.raises(FileExistsError):
        resample(report="run.json")
    assert sorted(os.listdir()) == ["data", "out.parquet"]
    assert (tmp_path / "out.parquet").read_text() == "another job's"


@pytest.mark.parametrize(
    "change",
    [
        lambda: payments()[::-1].to_parquet("data/in.parquet"),
        lambda: payments().to_parquet("data/more.parquet"),
        lambda: os.truncate("data/in.parquet", 100),
        lambda: os.remove("data/in.parquet"),
    ],
)
def test_a_source_that_changes_between_passes_is_an_error(change):
    def strategy(y):
        change()
        return {"fraud": 100}

    with pytest.raises(OSError, match="changed while it was being read"):
        resample_file(SMOTE(sampling_strategy=strategy), "data", "out.csv", target="label")
    assert os.listdir() == ["data"]


@posix_only
@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.999])
def test_a_full_disk_leaves_the_earlier_files(contents, name, share):
    import resource

    options = {"report": "run.json", "overwrite": True, "batch_rows": 100}
    resample(name, **options)
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(os.path.getsize(name) * share), limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            resample(name, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == before


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_kill_leaves_the_earlier_file(tmp_path, name):
    (tmp_path / "out.csv").write_text("earlier")
    arguments = "resample data out.csv --target label --method smote --overwrite --batch-rows 50"
    command = [sys.executable, "-m", "fastmcs", *arguments.split(), "--ratio", "fraud=1000000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not any(draft.stat().st_size for draft in tmp_path.glob(".*.partial")):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
        finally:
            process.send_signal(getattr(signal, name))
        message = process.stderr.read()
    assert (tmp_path / "out.csv").read_text() == "earlier"
    if name == "SIGTERM":
        assert (process.returncode, message) == (143, "Error: Terminated.\n")
        assert sorted(os.listdir()) == ["data", "out.csv"]
