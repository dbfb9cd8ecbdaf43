"""A data set in memory: its schema, labels and provenance, and matching it to another."""
