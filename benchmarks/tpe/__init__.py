"""The speed of our TPE beside Rustuna and Optuna."""
