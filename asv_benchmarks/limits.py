"""How near fastmcs is to the machine's limits, and how its time and memory scale. Linux only."""

import argparse
import ctypes
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numba import get_num_threads

import fastmcs
from asv_benchmarks.benchmarks import workloads
from asv_benchmarks.ratios import best_time

SAMPLERS = ("SMOTE", "MCSGMM", "PDFOS")


def seconds(call):
    call()
    return best_time(call, budget=0.6)


def resample(name, X, y, **parameters):
    return getattr(fastmcs, name)(random_state=0, **parameters).fit_resample(X, y)


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def copy_twice(pool, X):
    """What any sampler must do to balance X: fill a new array of twice its size."""
    out = np.empty((2, *X.shape), X.dtype)
    parts = get_num_threads()
    sources = np.array_split(X, parts) * 2
    list(
        pool.map(np.copyto, [part for half in out for part in np.array_split(half, parts)], sources)
    )


def floors():
    square = np.ones((2048, 2048), np.float32)
    rate = 2048**3 / seconds(lambda: square @ square)
    print(f"\nSGEMM: {rate / 1e9:.0f} G multiply-adds a second")

    def row(workload, pool):
        X, y = workloads.load(workload)
        queries, floor = X[y == 1], seconds(partial(copy_twice, pool, X))
        over = [seconds(partial(resample, name, X, y)) / floor for name in SAMPLERS]
        search = X.size * len(queries) / seconds(partial(fastmcs.kneighbors, X, queries, 6))
        return workload, f"{floor * 1e3:.2f}", *(f"{x:.1f}" for x in over), f"{search / rate:.2f}"

    header = "Workload", "Copy, ms", *(f"{name} / copy" for name in SAMPLERS), "Search / SGEMM"
    with ThreadPoolExecutor(get_num_threads()) as pool:
        table(header, (row(workload, pool) for workload in list(workloads.SHAPES)[1:]))


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def memory():
    def row(workload, dtype):
        X, y = workloads.load(workload, dtype)
        peaks = []
        for name in SAMPLERS:
            size = sum(part.nbytes for part in resample(name, X, y))
            ctypes.CDLL(None).malloc_trim(0)  # Or freed memory would be reused, and not counted.
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
            before = resident("VmRSS")
            resample(name, X, y)
            peaks.append(resident("VmHWM") - before)
        sizes = size, 1.25 * size + 64e6, *peaks
        return f"{workload}, {dtype}", *(f"{size / 1e6:,.0f}" for size in sizes)

    names = [*list(workloads.SHAPES)[2:], "2000-columns", "100k-minority"]
    rows = (row(name, dtype) for name in names for dtype in ("float64", "float32"))
    table(("Workload", "Output, MB", "Bound", *SAMPLERS), rows)


def scaling():
    (X, y), many = workloads.load("narrow"), workloads.clusters(2_000_000, 8, 10_000)
    calls = {name: partial(resample, name) for name in SAMPLERS} | {
        "kneighbors": lambda X, y, **jobs: fastmcs.kneighbors(X, X[y == 1], 6, **jobs),
        "GaussianMixture": lambda X, y, **jobs: fastmcs.GaussianMixture(
            3, tol=0, max_iter=10, means_init=X[:3], random_state=0, **jobs
        ).fit(X),
        "ParzenDensity": lambda X, y, **jobs: (
            fastmcs.ParzenDensity(**jobs).fit(X[y == 1]).score_samples(X[::50])
        ),
        "PSOOFSClassifier": lambda X, y, **jobs: fastmcs.PSOOFSClassifier(
            max_nodes=3, class_weight="balanced", random_state=0, **jobs
        ).fit(X[::2], y[::2]),
    }

    def row(name, call):
        one, two = (seconds(partial(call, X, y, n_jobs=n_jobs)) for n_jobs in (1, 2))
        return name, f"{one / two:.2f}", f"{seconds(partial(call, *many, n_jobs=2)) / two:.1f}"

    header = "Call", "Gain from a second thread", "Time for ten times the rows"
    table(header, (row(*item) for item in calls.items()))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (floors, memory, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    jobs[parser.parse_args().job]()
