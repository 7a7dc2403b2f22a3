"""Our samplers inside Optuna, Optuna's inside a `Study`, and whole studies in and out."""

from likelier.integrations.optuna.exchange import import_study, to_optuna
from likelier.integrations.optuna.samplers import GPSampler, TPESampler
from likelier.integrations.optuna.shadow import from_optuna

__all__ = ["GPSampler", "TPESampler", "from_optuna", "import_study", "to_optuna"]
