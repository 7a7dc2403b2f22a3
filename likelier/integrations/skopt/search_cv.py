"""`BayesSearchCV`: scikit-learn does the fitting, scoring and refitting, and we choose the candidates."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state
from skopt.callbacks import check_callback
from skopt.utils import eval_callbacks

from likelier.bo import results
from likelier.errors import InputError
from likelier.integrations.skopt.optimizer import Optimizer


class BayesSearchCV(BaseSearchCV):
    """`skopt.BayesSearchCV`. `search_spaces` is a dict of dimensions, or a list of such dicts or (dict, n_iter) pairs.

    With several scorers, `refit` names the one to maximize. `n_points` candidates are fitted side by side.
    """

    def __init__(
        self,
        estimator: Any,
        search_spaces: Any,
        optimizer_kwargs: dict[str, Any] | None = None,
        n_iter: int = 50,
        scoring: Any = None,
        fit_params: dict[str, Any] | None = None,
        n_jobs: int | None = 1,
        n_points: int = 1,
        *,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = "raise",
        return_train_score: bool = False,
    ) -> None:
        self.search_spaces, self.optimizer_kwargs, self.fit_params = search_spaces, optimizer_kwargs, fit_params
        self.n_iter, self.n_points, self.random_state = n_iter, n_points, random_state
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    @property
    def total_iterations(self) -> int:
        return sum(count for _, count in self._searches())

    def fit(self, X: Any, y: Any = None, *, callback: Any = None, **params: Any) -> Self:  # noqa: N803
        """`params` are `groups` and the estimator's own. A `callback` that returns True ends the search of a space."""
        self._step_callbacks = check_callback(callback)
        try:
            return super().fit(X, y, **{**(self.fit_params or {}), **params})
        finally:
            del self._step_callbacks

    def _searches(self) -> list[tuple[Mapping[str, Any], int]]:
        listed = self.search_spaces if isinstance(self.search_spaces, list) else [self.search_spaces]
        searches = [each if isinstance(each, tuple) else (each, self.n_iter) for each in listed]
        if not searches or not all(len(each) == 2 and isinstance(each[0], Mapping) and each[0] for each in searches):
            raise InputError("search_spaces is a dict of dimensions, or a list of such dicts or (dict, n_iter) pairs.")
        return [(space, results.whole(count, "n_iter", 1)) for space, count in searches]

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        rng, batch = check_random_state(self.random_state), results.whole(self.n_points, "n_points", 1)
        searches = [
            (sorted(space), Optimizer([space[name] for name in sorted(space)], **self._options(rng)), count)
            for space, count in self._searches()
        ]
        self.optimizer_results_, failures = [], []
        for names, optimizer, count in searches:
            for name, dimension in zip(names, optimizer.space.dimensions, strict=True):
                dimension.name = name
            while (left := count - len(optimizer.Xi)) > 0:
                rows = optimizer.ask(min(batch, left))
                try:
                    scores = self._scores(evaluate_candidates([dict(zip(names, row, strict=True)) for row in rows]))
                except ValueError as error:
                    # scikit-learn gives up when every fit of one call fails, but ours are only a part of the search.
                    if self.error_score == "raise" or "fits failed" not in str(error):
                        raise
                    scores = np.full(len(rows), np.nan)
                    failures += [error] * len(rows)
                if eval_callbacks(self._step_callbacks, optimizer.tell(rows, -scores[-len(rows) :])):
                    break
            self.optimizer_results_.append(optimizer.get_result())
        if len(failures) == sum(len(result.x_iters) for result in self.optimizer_results_):
            raise failures[-1]

    def _options(self, rng: np.random.RandomState) -> dict[str, Any]:
        return {"random_state": rng, **(self.optimizer_kwargs or {})}

    def _scores(self, so_far: dict[str, Any]) -> Any:
        for scorer in ("score", self.refit):
            if f"mean_test_{scorer}" in so_far:
                return so_far[f"mean_test_{scorer}"]
        raise InputError("With several scorers, refit must name the one to maximize.")
