"""Measure the command's peak memory on a large file, and Dask's time beside the file path's."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

N_COLUMNS = 16


def write_source(path, n_rows, n_minority):
    """One file, with at least 8 row groups of at most a million rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from asv_benchmarks.benchmarks.workloads import clusters

    X, y = clusters(n_rows, N_COLUMNS, n_minority)
    schema = pa.schema({f"x{at}": pa.float64() for at in range(N_COLUMNS)} | {"label": pa.int64()})
    size = min(n_rows // 8, 1_000_000)
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            writer.write_table(pa.table([*X[rows].T, y[rows]], schema=schema))


def make_source(folder, n_rows, n_minority):
    # In a process of its own: a child's peak memory starts from its parent's.
    path = folder / "source.parquet"
    maker = get_context("spawn").Process(target=write_source, args=(path, n_rows, n_minority))
    maker.start()
    maker.join()
    return path


def run_command(source, options):
    """The command's seconds and peak resident bytes."""
    arguments = ["resample", source, source.with_stem("out"), "--overwrite", *options]
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "fastmcs", *arguments, "--target=label", "-q"]
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("The command failed.")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def memory(folder, n_rows, n_minority, method, cut=False):
    def options(size):
        first = ["--method=random-under", f"--ratio=0={size // 20}", "--ratio=auto"]
        return [*first * cut, "--method", method]

    run_command(make_source(folder, 10_000, 500), options(10_000))  # Compiles the kernels.
    print("| Rows | Minority | Seconds | Peak MB |\n|--:|--:|--:|--:|")
    for size in (n_rows // 10, n_rows):
        seconds, peak = run_command(make_source(folder, size, n_minority), options(size))
        print(f"| {size:,} | {n_minority:,} | {seconds:.1f} | {peak / 1e6:,.0f} |", flush=True)


def cluster(folder, n_rows, n_minority, method):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    import fastmcs
    from asv_benchmarks.ratios import best_time
    from fastmcs.cli import METHODS

    source, make = make_source(folder, n_rows, n_minority), getattr(fastmcs, METHODS[method])

    def from_file():
        sampler = make(random_state=0, n_jobs=2)
        fastmcs.resample_file(
            sampler, source, folder / "out.parquet", target="label", overwrite=True
        )

    def on_workers():
        frame = dd.read_parquet(source, split_row_groups=True)
        result = fastmcs.dask.fit_resample(make(random_state=0), frame, target="label")
        # As the file path does for columns whose values rarely repeat.
        result.to_parquet(folder / "out", write_index=False, use_dictionary=["label"])

    def warm_time(call):
        call()
        return best_time(call, 8)

    file_seconds = warm_time(from_file)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as local,
        Client(local),
    ):
        dask_seconds = warm_time(on_workers)
    print("| Rows | Minority | File, two threads, s | Dask, two workers, s | Ratio |")
    print(f"|--:|--:|--:|--:|--:|\n| {n_rows:,} | {n_minority:,} | ", end="")
    print(f"{file_seconds:.2f} | {dask_seconds:.2f} | {dask_seconds / file_seconds:.2f} |")
    hours = 2 * dask_seconds / n_rows * 1e9 / 3600
    print(f"\nAn estimate for a billion rows with this minority: {hours:.1f} core-hours.")


def main():
    jobs = {
        "memory": (memory, 20_000_000, 20_000),
        "chain": (partial(memory, cut=True), 20_000_000, 20_000),
        "dask": (cluster, 2_000_000, 200_000),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--minority", type=int)
    parser.add_argument("--method", default="mcs-gmm")
    options = parser.parse_args()
    job, n_rows, n_minority = jobs[options.job]
    with tempfile.TemporaryDirectory() as folder:
        job(Path(folder), options.rows or n_rows, options.minority or n_minority, options.method)


if __name__ == "__main__":
    main()
