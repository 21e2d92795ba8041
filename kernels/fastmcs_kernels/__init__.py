"""Numba kernels behind fastmcs: arrays and namedtuples in, arrays out. Not a public API."""
