"""How this package compiles its loops, and the factorisation that they share."""

import numpy as np
from numba import njit

from likelier.bsts.arrays import Matrix

# Sums may be reordered, so that loops vectorise; infinities keep their meaning.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})


@kernel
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
