"""What to try next: ask/tell Bayesian optimization."""
