"""The RBF classifiers."""
