"""Parzen windows: the density, and the search for a bandwidth."""
