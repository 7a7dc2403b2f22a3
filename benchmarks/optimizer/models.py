"""Real scikit-learn models on small parts of its bundled data, so that a trial takes a few milliseconds."""

import warnings
from typing import Any

import numpy as np

from benchmarks.optimizer.spaces import Objective, Space, choice, integer, real

TRAINING_ROWS = {"digits": 150, "diabetes": 200, "breast_cancer": 120}
VALIDATION_ROWS = 400

# name: (space, the model's class, its fixed arguments). The name ends with the data set.
TASKS: dict[str, tuple[Space, str, dict[str, Any]]] = {
    "svc-digits": (
        {
            "C": real(1e-3, 1e3, log=True),
            "gamma": real(1e-5, 10, log=True),
            "kernel": choice("rbf", "poly", "sigmoid"),
            "degree": integer(2, 5),
            "coef0": real(-1, 1),
        },
        "svm.SVC",
        {"max_iter": 500},
    ),
    "svr-diabetes": (
        {
            "C": real(1e-2, 1e4, log=True),
            "gamma": real(1e-5, 10, log=True),
            "epsilon": real(1e-3, 2, log=True),
            "kernel": choice("rbf", "sigmoid"),
        },
        "svm.SVR",
        {"max_iter": 1000},
    ),
    "tree-diabetes": (
        {
            "max_depth": integer(1, 15),
            "min_samples_leaf": integer(1, 60, log=True),
            "min_samples_split": integer(2, 80, log=True),
            "max_features": real(0.1, 1),
            "ccp_alpha": real(1e-5, 0.3, log=True),
            "splitter": choice("best", "random"),
        },
        "tree.DecisionTreeRegressor",
        {"random_state": 0},
    ),
    "boosting-diabetes": (
        {
            "n_estimators": integer(2, 30, log=True),
            "learning_rate": real(5e-3, 1, log=True),
            "max_depth": integer(1, 6),
            "min_samples_leaf": integer(1, 60, log=True),
            "subsample": real(0.3, 1),
            "max_features": real(0.1, 1),
        },
        "ensemble.GradientBoostingRegressor",
        {"random_state": 0},
    ),
    "mlp-digits": (
        {
            "hidden_layer_sizes": integer(4, 64, log=True),
            "learning_rate_init": real(1e-4, 1, log=True),
            "alpha": real(1e-6, 10, log=True),
            "batch_size": integer(25, 150, log=True),
            "beta_1": real(0.3, 0.99),
            "activation": choice("relu", "tanh", "logistic"),
        },
        "neural_network.MLPClassifier",
        {"max_iter": 6, "random_state": 0},
    ),
    "sgd-diabetes": (
        {
            "alpha": real(1e-6, 10, log=True),
            "l1_ratio": real(0, 1),
            "eta0": real(1e-5, 1, log=True),
            "epsilon": real(1e-2, 3, log=True),
            "learning_rate": choice("constant", "invscaling"),
            "loss": choice("squared_error", "huber", "epsilon_insensitive"),
        },
        "linear_model.SGDRegressor",
        {"penalty": "elasticnet", "max_iter": 10, "tol": None, "random_state": 0},
    ),
    "forest-digits": (
        {
            "max_depth": integer(1, 16),
            "max_features": real(0.02, 1, log=True),
            "min_samples_leaf": integer(1, 20, log=True),
            "max_samples": real(0.2, 1),
            "criterion": choice("gini", "entropy"),
        },
        "ensemble.RandomForestClassifier",
        {"n_estimators": 6, "random_state": 0},
    ),
    "histogram-breast_cancer": (
        {
            "max_iter": integer(2, 20, log=True),
            "learning_rate": real(1e-2, 1, log=True),
            "max_leaf_nodes": integer(2, 16, log=True),
            "min_samples_leaf": integer(2, 50, log=True),
            "l2_regularization": real(1e-4, 100, log=True),
            "max_features": real(0.1, 1),
        },
        "ensemble.HistGradientBoostingClassifier",
        {"random_state": 0},
    ),
    "ridge-diabetes": (
        {
            "alpha": real(1e-6, 100, log=True),
            "gamma": real(1e-5, 10, log=True),
            "degree": integer(1, 4),
            "kernel": choice("rbf", "laplacian", "poly"),
        },
        "kernel_ridge.KernelRidge",
        {},
    ),
}
SET_ASIDE = ("forest-digits", "histogram-breast_cancer", "ridge-diabetes")
_SCORED_BY_LOG_LOSS = ("mlp-digits", "histogram-breast_cancer")


def objective(name: str) -> Objective:
    """The validation loss of a task: squared error, log loss, or the share of wrong classes."""
    from importlib import import_module

    import sklearn
    from sklearn.base import is_classifier

    _, path, fixed = TASKS[name]
    module, class_name = path.split(".")
    model = getattr(import_module(f"sklearn.{module}"), class_name)
    x, y, new_x, new_y = _split(name.split("-")[1])

    def loss(params: dict[str, Any]) -> float:
        with warnings.catch_warnings(), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            warnings.simplefilter("ignore")
            fitted = model(**fixed, **params).fit(x, y)
            if name in _SCORED_BY_LOG_LOSS:
                return float(-np.log(fitted.predict_proba(new_x)[np.arange(len(new_y)), new_y] + 1e-15).mean())
            if is_classifier(fitted):
                return float(np.mean(fitted.predict(new_x) != new_y))
            return float(np.mean((fitted.predict(new_x) - new_y) ** 2))

    return loss


def _split(data_set: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    from sklearn import datasets
    from sklearn.preprocessing import scale

    x, y = getattr(datasets, f"load_{data_set}")(return_X_y=True)
    x, y = scale(x), scale(y) if data_set == "diabetes" else y
    train, rest = np.split(np.random.default_rng(0).permutation(len(y)), [TRAINING_ROWS[data_set]])
    return x[train], y[train], x[rest[:VALIDATION_ROWS]], y[rest[:VALIDATION_ROWS]]
