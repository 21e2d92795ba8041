"""Expectation-maximisation and k-means."""
