"""Exact k nearest neighbours. docs/neighbors.md gives the method and its error bound."""
