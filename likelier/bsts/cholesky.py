"""A factorisation for compiled loops. At these sizes a call to LAPACK costs more, and raises where this goes on."""

import numpy as np

from likelier.bsts.arrays import Matrix
from likelier.compiling import compiled


@compiled
def cholesky(matrix: Matrix) -> Matrix:
    """Overwrite the lower triangle with its factor. A pivot that rounding has eaten is kept just above zero."""
    for i in range(len(matrix)):
        row = matrix[i]
        for j in range(i + 1):
            other = matrix[j]
            rest = row[j]
            for k in range(j):
                rest -= row[k] * other[k]
            row[j] = rest / other[j] if j < i else np.sqrt(max(rest, 1e-14 * row[i], 1e-100))
    return matrix
