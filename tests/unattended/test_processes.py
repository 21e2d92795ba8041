"""Threads, forks, pools, signals and memory, each in a process of its own."""

import pickle
import signal
import sys
import time

import psutil
import pytest

import fastmcs
from tests.unattended import job

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, GNU OpenMP and rlimits")
layers = pytest.mark.parametrize("layer", [pytest.param("omp", marks=linux), "workqueue"])


@pytest.fixture(scope="module")
def plain():
    return job.run()


@layers
def test_eight_threads(python, plain, layer):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        import numba
        from tests.unattended import job
        print(*ThreadPoolExecutor(8).map(job.run, range(16)), numba.threading_layer())
    """
    assert python(script, NUMBA_THREADING_LAYER=layer) == [plain] * 16 + [layer]


@linux
@layers
def test_children_of_a_parent_that_has_run_kernels(python, plain, layer):
    script = """
        import multiprocessing, os, warnings
        from tests.unattended import job
        warnings.simplefilter("ignore", DeprecationWarning)
        print(job.run(), flush=True)
        if os.fork() == 0:
            print(job.run(), flush=True)
            os._exit(0)
        os.wait()
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(2) as pool:
                print(*pool.map_async(job.run, range(2)).get(600), flush=True)
        print(job.run())
    """
    assert python(script, NUMBA_THREADING_LAYER=layer) == [plain] * 7


def test_joblib(python, plain):
    script = """
        from joblib import Parallel, delayed
        from tests.unattended import job
        print(job.run())
        for backend in ("loky", "threading"):
            print(*Parallel(2, backend=backend)(delayed(job.run)() for _ in range(2)))
    """
    assert python(script) == [plain] * 5


def test_a_pickled_sampler_draws_the_same_rows_elsewhere(python, tmp_path):
    sampler = fastmcs.MCSGMM().fit(*job.data())
    (tmp_path / "sampler").write_bytes(pickle.dumps(sampler))
    script = """
        import os, pickle
        from tests.unattended import job
        print(job.digest(*pickle.load(open(os.environ["PICKLE"], "rb")).sample()))
    """
    assert python(script, PICKLE=str(tmp_path / "sampler")) == [job.digest(*sampler.sample())]


@linux
@pytest.mark.parametrize(
    "call",
    [
        "MCSGMM().fit(X, y)",
        "PDFOS(bandwidth='loo-likelihood').fit(X, y)",
        "PSOOFSClassifier().fit(X, y)",
        "GaussianMixture(20, tol=0, max_iter=10**5).fit(X)",
        "ParzenDensity(bandwidth=0.5).fit(X).score_samples(X)",
    ],
)
def test_ctrl_c_stops_a_long_fit(start, call):
    """Python must get control back within two seconds of each thread's work, however busy the
    machine is: the script reports the CPU time from the signal to its handler."""
    process = start(f"""
        import signal, time
        import numpy as np
        from fastmcs import {call.partition("(")[0]}
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rows = np.random.default_rng(0).normal(size=(400_000, 64))
        X, y = rows[:3_000], rows[:3_000, 0] > 0.5
        {call.replace("10**5", "2")}
        X, y = rows, rows[:, 0] > 0.5
        try:
            print("started", flush=True)
            {call}
        except KeyboardInterrupt:
            print(time.process_time(), flush=True)
    """)
    while (line := process.stdout.readline()) not in ("started\n", ""):
        pass
    assert line
    used = psutil.Process(process.pid).cpu_times
    until = sum(used()[:2]) + 2
    while sum(used()[:2]) < until and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert float(process.communicate(timeout=600)[0]) - until < 2 * psutil.cpu_count()


def test_a_thousand_calls_do_not_grow_memory(python):
    script = """
        import gc, psutil
        from numba.core.runtime import rtsys
        import fastmcs
        from tests.unattended import job
        X, y = job.data(2_000)
        def after(n_calls):
            for seed in range(n_calls):
                make = (fastmcs.MCSGMM, fastmcs.PDFOS, fastmcs.SMOTE, fastmcs.LoRAS)[seed % 4]
                make(random_state=seed, n_jobs=1).fit_resample(X, y)
            gc.collect()
            stats = rtsys.get_allocation_stats()
            return stats.mi_alloc - stats.mi_free, psutil.Process().memory_info().rss
        print(*after(100), *after(1_000))
    """
    held, resident, held_later, resident_later = map(int, python(script, NUMBA_NRT_STATS="1"))
    assert held_later == held
    assert resident_later < resident + 2**22


@linux
def test_limits_refuse_under_a_memory_cap(python):
    script = """
        import resource, psutil
        import numpy as np
        from fastmcs import MCSGMM, SMOTE, GaussianMixture
        from tests.unattended import job
        X, y = job.data()
        SMOTE().fit_resample(X, y)
        def huge(*shape):
            return np.broadcast_to(0.0, shape)
        cap = psutil.Process().memory_info().vms + 2**28
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        labels = np.arange(10**6)
        for cause, call in [
            ("1,000 classes", lambda: SMOTE().fit_resample(huge(10**6, 500), labels)),
            ("20,000", lambda: SMOTE().fit_resample(huge(10**6, 20_001), labels < 9)),
            ("2,000", lambda: MCSGMM(variant="paper").fit(huge(10**6, 2_001), labels < 9)),
            ("2,000", lambda: GaussianMixture().fit(huge(10**6, 2_001))),
            ("iter_samples", lambda: SMOTE().fit_resample(huge(10**6, 100), labels < 9)),
            ("iter_samples", lambda: SMOTE().fit(X, y).sample(10**12)),
        ]:
            try:
                call()
            except (ValueError, MemoryError) as error:
                print(cause in str(error) or error)
    """
    assert python(script) == ["True"] * 6
