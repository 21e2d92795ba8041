"""Resampling rows that are never all in memory: files, and the partitions of a Dask frame."""
