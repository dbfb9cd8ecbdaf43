"""Runs a recipe on a data set, and stores the model that results."""
