"""scikit-optimize's calls, spaces and results, on our Gaussian process."""

from likelier.errors import needs_extra

with needs_extra("skopt"):
    from likelier.integrations.skopt.optimizer import Optimizer, gp_minimize
    from likelier.integrations.skopt.search_cv import BayesSearchCV
    from likelier.integrations.skopt.spaces import from_skopt

__all__ = ["BayesSearchCV", "Optimizer", "from_skopt", "gp_minimize"]
