"""Every number in the priors, in one place. docs/model.md gives their reasons.

σ is about the size of a one-step error. A shock's prior is the mean and standard deviation of the log of its variance,
as a ratio to the noise's. A group's prior is the shape and rate of an inverse gamma on its coefficients' variance,
over σ².
"""

LEVEL = (-3.0, 2.5)  # with 80 rows
LEVEL_BY_ROWS = 1.5  # the centre falls by this much as the log of the rows grows: long records have short periods
LEVEL_RANGE = (-6.0, 0.0)
LEVEL_WITH_CONTROLS = -0.75  # they take up some of the wandering
SLOPE = (-3.5, 1.5)  # as a ratio to the level's
AUTOREGRESSION = (-0.5, 1.5)
SEASON_DRIFT = (-4.0, 2.0)
COEFFICIENT_DRIFT = (-5.0, 2.5)
FIRST_PARTIAL = (0.8, 1.2)  # on the logit of each partial correlation's place in its range
LATER_PARTIAL = (0.0, 1.0)
FIRST_LEVEL = 1e6  # variance over σ²: diffuse

CONTROLS = (1.0, 0.03)
POOL = (1.0, 2.0)
STEADY_SLOPE = (0.3, 1e-5)
SEASON = (0.3, 0.001)
HOLIDAYS = (1.0, 2.0)
HARMONIC_DECAY = 1.0  # the j-th wave of a season has a prior variance of j to minus this

EXPECTED_CONTROLS = 5.0  # or half of them, if that is fewer
SIZE_SHAPE = 2.0  # the first parameter of the beta prior on the share that is in

VOLATILITY = (-0.1, 0.45)  # of the log of a factor on the size of the shocks and the noise to come
VOLATILITY_MEMORY = 0.1  # as a share of the rows: an error's weight falls by e over this span
VOLATILITY_ROWS = 6.0  # the whole history counts as this many recent rows

SCALE = (0.01, 1e-9)  # shape and rate for σ² itself
