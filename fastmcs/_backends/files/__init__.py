"""Reading and writing Parquet and CSV, in batches."""
