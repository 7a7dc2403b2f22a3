"""Adapters for Optuna, scikit-optimize and PyMC."""
