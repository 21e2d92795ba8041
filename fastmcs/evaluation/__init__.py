"""Cross-validated comparisons of samplers, with nothing leaked into the test folds."""
