"""Names for the shapes of arrays."""

from typing import TypeAlias

import numpy as np

Vector: TypeAlias = np.ndarray
Matrix: TypeAlias = np.ndarray
Indices: TypeAlias = np.ndarray
Flags: TypeAlias = np.ndarray
