"""From prepared features to scores.

No module here imports scikit-learn before it fits, so that predicting never does.
"""
