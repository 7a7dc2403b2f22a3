"""Names for the shapes of arrays."""

import numpy as np

type Vector = np.ndarray
type Matrix = np.ndarray
type Indices = np.ndarray
type Flags = np.ndarray
