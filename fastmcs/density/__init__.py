"""Gaussian mixtures and Parzen windows."""
