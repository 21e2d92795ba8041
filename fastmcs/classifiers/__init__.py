"""The RBF classifiers, and resampling inside a classifier."""
