"""Fast, dependable resampling and classifiers for imbalanced data."""

import lazy_loader

__version__ = "0.1.0"

# Each name in __init__.pyi is imported on first use, so that `fastmcs --help` is instant.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import must not hide the caller's own `dask` or `metrics`.
__all__ = [name for name in _names if name not in ("dask", "metrics", "plot")]
