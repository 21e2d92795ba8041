"""Helpers that know nothing of rows or classes."""
