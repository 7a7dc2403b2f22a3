"""`Optimizer` and `gp_minimize`."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult
from sklearn.utils import check_random_state
from skopt.callbacks import VerboseCallback, check_callback
from skopt.utils import cook_initial_point_generator, eval_callbacks

from likelier.bo import results
from likelier.bo.gp.model import Z_95
from likelier.bo.gp.sampler import GPSampler
from likelier.bo.gp.surrogate import Surrogate
from likelier.bo.history import History, Outcome
from likelier.bo.parameters import is_number
from likelier.errors import InputError, suggest
from likelier.integrations.foreign import next_point
from likelier.integrations.skopt.spaces import Dimensions

# Settings of scikit-optimize's own engine, each with the values that leave the choice to the library or match ours.
ENGINE_SETTINGS: dict[str, tuple[Any, ...]] = {
    "base_estimator": (None, "gp", "GP"),
    "acq_func": ("gp_hedge", "EI"),
    "acq_optimizer": ("auto", "lbfgs"),
    "acq_func_kwargs": (None, {}),
    "acq_optimizer_kwargs": (None, {}),
    "n_points": (10000,),
    "n_restarts_optimizer": (5,),
    "xi": (0.01,),
    "kappa": (1.96,),
    "space_constraint": (None,),
    "strategy": ("cl_min",),
}


def _refuse_other(**settings: Any) -> None:
    for name, value in settings.items():
        if name not in ENGINE_SETTINGS:
            raise InputError(f"There is no argument {name!r}. {suggest(name, ENGINE_SETTINGS)}")
        if value not in ENGINE_SETTINGS[name]:
            raise InputError(
                f"Likelier cannot honour {name}={value!r:.60}: it has a model and a search of its own. Leave it out."
            )


class Optimizer:
    """`skopt.Optimizer`. Without `n_initial_points` the model takes over after three points.

    One core is used, and one model is kept, whatever `n_jobs` and `model_queue_size` allow.
    """

    def __init__(
        self,
        dimensions: Any,
        base_estimator: Any = "gp",
        n_random_starts: int | None = None,
        n_initial_points: int | None = None,
        initial_point_generator: Any = "random",
        *,
        n_jobs: int = 1,
        random_state: Any = None,
        model_queue_size: int | None = None,
        avoid_duplicates: bool = True,
        noise: float | str = "gaussian",
        **engine: Any,
    ) -> None:
        _refuse_other(base_estimator=base_estimator, **engine)
        if noise != "gaussian" and not (is_number(noise) and 0 <= noise < math.inf):
            raise InputError(f"noise is 'gaussian', to learn it, or its variance, not {noise!r:.60}.")
        self._dimensions = Dimensions(dimensions)
        self.space, self.rng = self._dimensions.theirs, check_random_state(random_state)
        self.Xi: list[list[Any]] = []
        self.yi: list[float] = []
        self.specs: dict[str, Any] | None = None
        self._stderr, self._repeats = 0.0 if noise == "gaussian" else math.sqrt(float(noise)), not avoid_duplicates
        self._generator = np.random.default_rng(self.rng.randint(2**31 - 1))
        count = n_initial_points if n_random_starts is None else n_random_starts
        self._initial = self._initial_points(count, initial_point_generator)
        self._start_learning()

    def _initial_points(self, count: int | None, generator: Any) -> list[list[Any]]:
        if count is None:
            count = 0 if generator == "random" else 10
        if not results.whole(count, "n_initial_points", 0):
            return []
        if (generator := cook_initial_point_generator(generator)) is None:
            return [self._dimensions.listed(point) for point in self._dimensions.ours.sample(count, self._generator)]
        return generator.generate(self.space.dimensions, count, random_state=self.rng.randint(2**31 - 1))

    def _start_learning(self) -> None:
        self._sampler, self._history = GPSampler(), History(self._dimensions.ours, noisy=self._repeats)
        self._asked: list[list[Any]] = []  # since the last tell: asking again gives the same

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_sampler", "_history", "_asked")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_learning()
        if self.Xi:
            self._learn(self.Xi, self.yi)

    def ask(self, n_points: int | None = None, strategy: str = "cl_min") -> list[Any]:
        """The next point, or a list of `n_points` to run side by side."""
        _refuse_other(strategy=strategy)
        count = 1 if n_points is None else results.whole(n_points, "n_points", 1)
        dimensions = self._dimensions
        while len(self._asked) < count:
            if (position := len(self.Xi) + len(self._asked)) < len(self._initial):
                self._asked.append(self._initial[position])
                continue
            pending = dimensions.points(self._asked).reshape(-1, dimensions.ours.dimensions)
            point = next_point(self._sampler, dimensions.ours, self._history, pending, self._generator)
            self._asked.append(dimensions.listed(point))
        return list(self._asked[0]) if n_points is None else [list(row) for row in self._asked[:count]]

    def tell(self, x: Any, y: Any, fit: bool = True) -> OptimizeResult:
        """Take in a point and its value, or a list of each. The model is fitted by the next ask."""
        rows, told = (list(x), list(y)) if np.ndim(y) else ([x], [y])
        if len(rows) != len(told):
            raise InputError(f"There are {len(rows)} points and {len(told)} values. Give one value for each point.")
        values = [results.number(value, "The objective's value") for value in told]
        self._learn(rows, values)
        self.Xi += map(list, rows)
        self.yi += values
        self._asked = []
        return self.get_result()

    def _learn(self, rows: Sequence[Sequence[Any]], values: Sequence[float]) -> None:
        _extend(self._history, self._dimensions, rows, values, self._stderr)

    def run(self, func: Callable[[list[Any]], float], n_iter: int = 1) -> OptimizeResult:
        for _ in range(n_iter):
            self.tell(x := self.ask(), func(x))
        return self.get_result()

    def get_result(self) -> OptimizeResult:
        if not self.Xi:
            raise InputError("There is no result yet. Tell a value first.")
        values, rows = np.array(self.yi), list(self.Xi)
        best = np.where(np.isfinite(values), values, np.inf).argmin()
        return OptimizeResult(
            x=rows[best],
            fun=values[best],
            x_iters=rows,
            func_vals=values,
            models=[_Model(self._dimensions, rows, values)],
            space=self.space,
            random_state=self.rng,
            specs=self.specs,
        )


def _extend(history: History, dimensions: Dimensions, rows: Any, told: Any, stderr: float = 0.0) -> None:
    values = np.where(np.isfinite(told), told, np.nan)
    outcomes = np.where(np.isnan(values), Outcome.FAILED, Outcome.COMPLETE)
    history.extend(dimensions.points(rows), values[:, None], stderr=stderr, outcomes=outcomes)


class _Model:
    """What `plot_objective` and `expected_minimum` ask of a result's last model. It is fitted on first use."""

    def __init__(self, dimensions: Dimensions, rows: list[list[Any]], values: Any) -> None:
        self._dimensions, self._rows, self._values = dimensions, rows, values

    @cached_property
    def _surrogate(self) -> Surrogate:
        history = History(self._dimensions.ours)
        _extend(history, self._dimensions, self._rows, self._values)
        return Surrogate(self._dimensions.ours, history)

    def predict(self, transformed: Any, return_std: bool = False) -> Any:
        rows = self._dimensions.theirs.inverse_transform(np.asarray(transformed))
        mean, lower, upper = self._surrogate.predict(self._dimensions.points(rows))
        return (mean, (upper - lower) / (2 * Z_95)) if return_std else mean


def gp_minimize(
    func: Callable[[list[Any]], float],
    dimensions: Any,
    base_estimator: Any = None,
    n_calls: int = 100,
    *,
    x0: Any = None,
    y0: Any = None,
    verbose: bool = False,
    callback: Any = None,
    **options: Any,
) -> OptimizeResult:
    """`skopt.gp_minimize`. It calls `func` `n_calls` times, for `x0` too unless `y0` has its values."""
    optimizer = Optimizer(dimensions, base_estimator, **options)
    arguments = {"func": func, "dimensions": dimensions, "n_calls": n_calls, "callback": callback, "x0": x0, "y0": y0}
    optimizer.specs = {"function": "gp_minimize", "args": arguments | options}
    known = [] if x0 is None else list(x0)
    if known and not isinstance(known[0], list | tuple | np.ndarray):
        known = [known]
    optimizer._dimensions.points(known)  # refuses a bad one before any is evaluated
    if y0 is not None and not known:
        raise InputError("y0 holds the values of the points in x0, which is missing.")
    unevaluated = len(known) if y0 is None else 0
    needed = max(unevaluated + len(optimizer._initial), 1 if not known else 0)
    calls = results.whole(n_calls, "n_calls, which includes the initial points,", needed) - unevaluated
    optimizer._initial = known + optimizer._initial
    callbacks = list(check_callback(callback))
    if verbose:
        callbacks.append(VerboseCallback(n_calls, unevaluated, len(optimizer._initial) - len(known)))

    if known:
        values = [func(list(x)) for x in known] if y0 is None else np.atleast_1d(y0).tolist()
        if eval_callbacks(callbacks, result := optimizer.tell(known, values)):
            return result
    for _ in range(calls):
        x = optimizer.ask()
        if eval_callbacks(callbacks, optimizer.tell(x, func(list(x)))):
            break
    return optimizer.get_result()
