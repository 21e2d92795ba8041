"""Moving values to the nearest of a few levels."""

from fastmcs_kernels.runtime.jit import Array, Out, serial_kernel


@serial_kernel
def snap(levels: Array, values: Out) -> None:
    """Move each of `values` but NaN to the nearest of the ascending `levels`; the lower at a tie.

    The search has no branch on the data, and runs on one thread, between an estimator's own.
    """
    for i in range(values.size):
        value, at, left = values[i], 0, levels.size
        while left > 1:
            half = left >> 1
            at += half * (levels[at + half - 1] / 2 + levels[at + half] / 2 < value)
            left -= half
        values[i] = levels[at] if value == value else value
