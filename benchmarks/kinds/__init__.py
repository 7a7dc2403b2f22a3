"""Conditions, noise, constraints, several objectives, batches, failures and pruning, beside Optuna."""
