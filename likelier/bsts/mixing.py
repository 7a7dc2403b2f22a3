"""Split R-hat and effective sample size (Vehtari et al. 2021), for many quantities in one call."""

import numpy as np

from likelier.bsts.arrays import Vector
from likelier.compiling import compiled


@compiled
def mixing(traces: np.ndarray) -> tuple[Vector, Vector]:
    """R-hat and ESS of (quantities, chains, draws) traces. Both are NaN for a quantity that never changes."""
    quantities, chains, draws = traces.shape
    halves, n = 2 * chains, draws // 2
    r_hat, ess = np.empty(quantities), np.empty(quantities)
    centred, means = np.empty((halves, n)), np.empty(halves)
    for quantity in range(quantities):
        for half in range(halves):
            trace = traces[quantity, half // 2, (half % 2) * (draws - n) :]
            means[half] = trace[:n].sum() / n
            for t in range(n):
                centred[half, t] = trace[t] - means[half]
        between, grand = 0.0, means.sum() / halves
        for mean in means:
            between += (mean - grand) ** 2 / (halves - 1)
        within = _autocovariance(centred, np.int64(0)) * n / (n - 1)  # type: ignore[arg-type]
        overall = within * (n - 1) / n + between
        # Geyer's initial monotone sequence, on sums of neighbouring autocorrelations.
        time, previous = -1.0, np.inf
        for lag in range(0, n - 1, 2):
            here = _autocovariance(centred, lag) if lag else within
            pair = 2 - (2 * within - here - _autocovariance(centred, lag + 1)) / overall
            if not pair > 0:
                break
            previous = min(previous, pair)
            time += 2 * previous
        changes = overall > 1e-24 * grand**2
        r_hat[quantity] = np.sqrt(overall / within) if changes else np.nan
        ess[quantity] = halves * n / max(time, 1 / np.log10(halves * n)) if changes else np.nan
    return r_hat, ess


@compiled
def _autocovariance(centred: np.ndarray, lag: int) -> float:
    total = 0.0
    for trace in centred:
        later = trace[lag:]
        for t in range(len(later)):
            total += trace[t] * later[t]
    return total / centred.size
