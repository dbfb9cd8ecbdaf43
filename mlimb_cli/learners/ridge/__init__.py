"""Ridge and kernel ridge regression on all labels at once, with exact held-out scores.

For targets t, unit weights w and basis functions f, ridge regression minimises

    sum of w (t - c - f(z) b)^2  +  penalty * b' P b.

P is the identity for linear ridge, and the landmarks' kernel matrix for kernel ridge. `spectrum`
finds coordinates in which that has a closed form at every penalty, and `leave_out` uses them for
what the fit would have said of each unit had it not seen it.
"""
