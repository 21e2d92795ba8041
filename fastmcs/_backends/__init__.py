"""The sources: rows in memory, in files and in a Dask frame."""
