"""Formats with named columns: CSV, TSV, Parquet and data frames."""
