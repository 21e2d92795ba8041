"""Start-up, and the cache of compiled kernels."""

import os
import shutil
from pathlib import Path

import pytest

import fastmcs_kernels
from fastmcs_kernels.runtime.random import uniforms

ONE_KERNEL = """
    from numba.core import event
    from fastmcs_kernels.runtime.random import uniforms
    with event.install_recorder("numba:compile") as compiles:
        print(uniforms(1, 9_000).sum(), "compiled" if compiles.buffer else "loaded")
"""


@pytest.fixture
def expected():
    return str(uniforms(1, 9_000).sum())


@pytest.fixture
def package(tmp_path):
    """A copy of the kernels, with no cache."""
    source = Path(fastmcs_kernels.__file__).parent
    return shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pyc*"))


def test_importing_compiles_nothing_and_starts_no_threads(python):
    script = """
        import sys
        import fastmcs
        print("numba" in sys.modules)
        import numba
        from numba.core import event
        with event.install_recorder("numba:compile") as compiles:
            from fastmcs import *
        print(len(compiles.buffer))
        try:
            numba.threading_layer()
        except ValueError:
            print("unstarted")
    """
    assert python(script) == ["False", "0", "unstarted"]


def test_no_writable_folder(python, package, expected):
    # A file in a folder's place stops the superuser too.
    (package / "__pycache__").touch()
    places = {"NUMBA_CACHE_DIR": "", "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    for _ in range(2):
        assert python(ONE_KERNEL, path=[package.parent], **places) == [expected, "compiled"]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_cache_that_cannot_be_written_is_read(python, tmp_path, expected):
    python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
    files = {path: path.stat().st_mtime_ns for path in (tmp_path, *tmp_path.rglob("*"))}
    for path in files:
        path.chmod(0o555)
    assert python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == [expected, "loaded"]
    # The superuser could write all the same, so see that nothing tried.
    assert {path: path.stat().st_mtime_ns for path in files} == files
    for path in files:
        path.chmod(0o755)


def test_processes_fill_a_cold_cache_at_once(start, python, tmp_path, expected):
    for process in [start(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(4)]:
        assert process.communicate(timeout=600)[0].split()[0] == expected
    assert python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == [expected, "loaded"]
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(file.read_bytes()[:100])
    assert python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == [expected, "compiled"]


def test_an_upgrade_that_changes_only_a_helper(python, package):
    (package / "caller.py").write_text(
        "from fastmcs_kernels.runtime.jit import serial_kernel\n"
        "from fastmcs_kernels.callee import value\n"
        "call = serial_kernel(lambda: value())\n"
    )
    options = {"path": [package.parent], "NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"}
    for value in "12":
        (package / "callee.py").write_text(
            f"from fastmcs_kernels.runtime.jit import helper\nvalue = helper(lambda: {value})\n"
        )
        assert python("from fastmcs_kernels.caller import call; print(call())", **options) == [
            value
        ]
    assert len(list(package.glob("__pycache__/*/*.nbc"))) == 2


def test_after_warmup_nothing_compiles(python):
    script = """
        import importlib, pkgutil
        import numpy as np, pandas as pd
        import fastmcs, fastmcs_kernels
        from fastmcs.cli.warmup import warm_up
        from fastmcs_kernels.runtime.jit import KERNELS
        from tests.samplers.shared import SAMPLERS
        from tests.unattended import job

        def signatures():
            return {name: len(get(False).signatures) for name, get in KERNELS.items()}

        warm_up()
        for module in pkgutil.walk_packages(fastmcs_kernels.__path__, "fastmcs_kernels."):
            importlib.import_module(module.name)
        warm = signatures()
        print(*(name for name, count in warm.items() if not count))

        X, y = job.data(700)
        frame = pd.DataFrame(X).astype({1: "f4", 2: "i2"})
        for rows in (X, X.astype("f4"), X.T.copy().T, (X * 9).astype("i1"), X[:, :1], frame):
            for make in SAMPLERS.values():
                sampler = make(n_jobs=2)
                sampler.fit_resample(rows, y), sampler.sample(np.int32(3)), sampler.report_
            fastmcs.PDFOS(preserve_variance=True, bandwidth=1).fit_resample(rows, y)
            fastmcs.kneighbors(rows, rows, np.int32(3))
            density = fastmcs.ParzenDensity().fit(rows)
            density.score_samples(rows), density.sample(3)
            for kind in ("full", "diag"):
                mixture = fastmcs.GaussianMixture(2, covariance_type=kind, tol=1)
                mixture.fit(rows, sample_weight=y + 1).score_samples(rows), mixture.predict(rows)
            for classifier in (
                fastmcs.PSOOFSClassifier(max_nodes=2, variant="paper"),
                fastmcs.LOOAUCClassifier(max_nodes=2),
                fastmcs.KMeansWLSEClassifier(),
            ):
                classifier.fit(rows, y, sample_weight=y + 1).predict(rows)
        fastmcs.MCSGMM().fit_resample(frame.assign(word=y.astype(str)), y)
        print(*(name for name, get in KERNELS.items()
                if max(len(get(True).signatures), len(get(False).signatures)) > warm[name]))
    """
    assert python(script) == []
