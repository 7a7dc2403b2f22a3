"""An uncertain number: what an analysis measures, and what a study can be told."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Estimate:
    """A median with its interval. `sd` is half the central 68% width, since a ratio's moments may not exist."""

    value: float
    lower: float
    upper: float
    sd: float
