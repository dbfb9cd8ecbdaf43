"""Formats with named columns: CSV, TSV, Parquet, JSON Lines, workbooks and data frames."""
