"""What a fresh process pays before its first result."""

import os
import subprocess
import sys
import tempfile
import time

from .race import grid

BASELINE = "import numba, sklearn.base"
FIRST_CALL = """
import numpy as np
from fastmcs import {0}
X = np.random.default_rng(0).normal(size=({1}, 8))
{0}(random_state=0).fit_resample(X, X[:, 0] > 1.8)
"""
SAMPLERS = ["SMOTE", "MCSGMM", "PDFOS", "ADASYN", "BorderlineSMOTE", "SafeLevelSMOTE", "LoRAS"]


def seconds(script, **environment):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], env=os.environ | environment, check=True)
    return time.perf_counter() - start


class StartUp:
    params = grid(SAMPLERS)
    param_names = ("sampler",)
    unit = "seconds"
    timeout = 300

    def track_compile(self, sampler):
        """A first call with an empty cache, on enough rows to need all of the sampler's kernels."""
        with tempfile.TemporaryDirectory() as cache:
            return seconds(FIRST_CALL.format(sampler, 60_000), NUMBA_CACHE_DIR=cache)

    def track_warm_start(self, sampler):
        """Import and a first small call with a full cache, beyond importing Numba and sklearn."""
        script = FIRST_CALL.format(sampler, 1_500)
        return min(map(seconds, [script] * 4)) - min(map(seconds, [BASELINE] * 3))


if __name__ == "__main__":
    print("| Sampler | Empty cache, s | Full cache, s beyond the imports |\n|---|--:|--:|")
    for name in sys.argv[1:] or SAMPLERS:
        cold, warm = StartUp().track_compile(name), StartUp().track_warm_start(name)
        print(f"| {name} | {cold:.1f} | {warm:.2f} |", flush=True)
