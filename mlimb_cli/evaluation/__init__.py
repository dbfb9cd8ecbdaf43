"""Metrics, folds, cross-validation, studies, significance tests and checks of data."""
