"""Plots, on matplotlib: install `fastmcs[plot]`. Each function takes axes, and returns them."""

from fastmcs.plot._comparisons import comparison, precision_recall, reliability, wins
from fastmcs.plot._models import decision_boundary
from fastmcs.plot._samplers import bandwidth, columns, overlap, samples

__all__ = [
    "bandwidth",
    "columns",
    "comparison",
    "decision_boundary",
    "overlap",
    "precision_recall",
    "reliability",
    "samples",
    "wins",
]
