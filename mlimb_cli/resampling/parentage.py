"""Which rows a synthetic row was made from, when all that is known is where it lies."""

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, Matrix, dense, spans, squared_norms, transposed
from mlimb_cli.core.neighbours import nearest

_MOST_PARTNERS = 4
_FIRST_COSINE, _LATER_COSINE = 0.5, 0.75  # Of the angle within which a partner must lie.
_FEWEST_FEATURES = 10  # With fewer, some row lies in any direction by chance.
_EXPLAINED = 1e-4  # Of the squared distance from the base.


def parents_among(points: Matrix, made: Matrix) -> Array:
    """For each of the `made` rows, its nearest point and then its partners, padded with the first.

    A row that was interpolated lies from one parent toward the others. So the partner is the point
    whose direction from the base best matches the row's, and what that leaves unexplained is
    matched again (matching pursuit). A row that is its base plus noise gets no partner.

    Examples
    --------
    >>> parents_among(np.array([[0.0, 0], [1, 3], [9, 0]]), np.array([[2.0, 0]]))[0, :2].tolist()
    [0, 2]
    """
    bases, norms, by_column = (
        nearest(points, 1, made)[:, 0],
        squared_norms(points),
        transposed(points),
    )
    rounds = _MOST_PARTNERS if points.shape[1] >= _FEWEST_FEATURES else 1

    def search(span: slice) -> Array:
        base, rows = bases[span], np.arange(span.stop - span.start)
        origin = dense(points[base])
        rest = dense(made[span]) - origin
        squares = norms + norms[base, None] - 2 * dense(points[base] @ by_column)
        lengths = np.sqrt(np.where(squares > 1e-9 * norms.max(), squares, np.inf))
        parents, least = np.tile(base[:, None], 1 + rounds), _EXPLAINED * squared_norms(rest)
        searching = np.ones(len(base), bool)
        for turn in range(rounds):
            along = (dense(rest @ by_column) - (rest * origin).sum(axis=1)[:, None]) / lengths
            partner, size = along.argmax(axis=1), squared_norms(rest)
            reach = along[rows, partner]
            searching &= size > least
            searching &= reach > (_LATER_COSINE if turn else _FIRST_COSINE) * np.sqrt(size)
            parents[searching, 1 + turn] = partner[searching]
            rest -= (reach / lengths[rows, partner])[:, None] * (dense(points[partner]) - origin)
        return parents

    return np.concatenate(list(parallel.imap(search, spans(len(bases), sum(points.shape)))))
