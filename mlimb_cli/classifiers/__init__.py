"""Multi-label classifiers. Each is a function `(task, **options) -> FittedClassifier`.

Its module may also define `forecast(data, **options)`, a warning to give before a very long fit.
"""
