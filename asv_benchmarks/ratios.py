"""Time fastmcs beside its peers, in one run, and print the ratios as Markdown."""

import argparse
import functools
import importlib
import pkgutil
import time
from statistics import geometric_mean

from asv_benchmarks import benchmarks
from asv_benchmarks.benchmarks import workloads


def races():
    """Every race that an asv class is built on."""
    for module in pkgutil.iter_modules(benchmarks.__path__):
        members = vars(importlib.import_module(f"{benchmarks.__name__}.{module.name}"))
        yield from (m.race for m in members.values() if isinstance(m, type) and hasattr(m, "race"))


def best_time(call, budget):
    """The shortest of the calls that fit in `budget` seconds; two at least, unless one is long."""
    time.sleep(0.15)  # Lets the previous library's threads stop spinning.
    times = []
    while sum(times) < budget or (len(times) < 2 and times[0] < 3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def run(race, cases, budget):
    print(f"\n### {race.name}\n\n| Workload | Ours, ms | Fastest peer | Its ms | Ratio |")
    print("|---|--:|---|--:|--:|")
    ratios = []
    for workload, dtype in cases:
        arguments = race.load(workload, dtype)
        race.ours(*arguments)
        ours = best_time(functools.partial(race.ours, *arguments), budget)
        theirs, peer = min(
            (best_time(functools.partial(call, *arguments), budget), name)
            for name, call in race.peers.items()
            if workload not in race.skip.get(name, ())
        )
        ratios.append(theirs / ours)
        cells = f"{ours * 1e3:,.2f} | {peer} | {theirs * 1e3:,.2f} | {ratios[-1]:.2f}"
        print(f"| {workload}, {dtype} | {cells} |", flush=True)
    found = geometric_mean(ratios), min(ratios)
    verdict = "met" if found[0] >= race.target[0] and found[1] >= race.target[1] else "SHORT"
    print(
        f"\nGeometric mean {found[0]:.2f} (target {race.target[0]:.3g}), "
        f"worst {found[1]:.2f} (target {race.target[1]:.3g}): {verdict}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", help="names of races (default: all)")
    parser.add_argument("--workloads", nargs="+", help="these, or any of workloads.OTHERS")
    parser.add_argument("--others", action="store_true", help="all of workloads.OTHERS")
    parser.add_argument("--dtype", help="only this dtype")
    parser.add_argument("--budget", type=float, default=0.3, help="seconds of calls per timing")
    options = parser.parse_args()
    known = {race.name: race for race in races()}
    if unknown := set(options.races) - set(known):
        parser.error(f"no race is called {', '.join(unknown)}; choose from {', '.join(known)}")
    for name in options.races or known:
        race = known[name]
        general = set(race.workloads) == set(workloads.SHAPES)
        possible = [*race.workloads, *(workloads.OTHERS if general else ())]
        cases = [
            (workload, dtype)
            for workload in (
                workloads.OTHERS if options.others else options.workloads or race.workloads
            )
            for dtype in race.dtypes
            if workload in possible and options.dtype in (None, dtype)
        ]
        if cases:
            run(race, cases, options.budget)


if __name__ == "__main__":
    main()
