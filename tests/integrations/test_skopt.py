import pickle

import numpy as np
import pytest
import skopt
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from skopt.benchmarks import branin
from skopt.callbacks import CheckpointSaver
from skopt.space import Categorical, Integer, Real
from skopt.utils import use_named_args

from likelier import Choice, Float, Int, LikelierError
from likelier.integrations.skopt import BayesSearchCV, Optimizer, from_skopt, gp_minimize
from tests.support import output_of, start_python

BRANIN = [(-5.0, 10.0), (0.0, 15.0)]
X, Y = load_iris(return_X_y=True)
SVM = {"C": (1e-3, 1e3, "log-uniform"), "gamma": Real(1e-4, 10, "log-uniform")}


def test_every_spelling_of_a_space_is_read():
    spelled = [(0.0, 1.0), (1, 5), (1e-4, 1.0, "log-uniform"), ["a", "b"], Integer(1, 99, "log-uniform", name="n")]
    expected = [Float(0, 1), Int(1, 5), Float(1e-4, 1, log=True), Choice(["a", "b"]), Int(1, 99, log=True)]
    assert from_skopt(spelled) == dict(zip(["x0", "x1", "x2", "x3", "n"], expected, strict=True))
    assert from_skopt(skopt.Space(spelled)) == from_skopt(spelled)
    assert from_skopt({"depth": (1, 5)}) == {"depth": Int(1, 5)}


def test_a_result_works_with_scikit_optimizes_own_tools(tmp_path):
    from skopt.plots import plot_convergence, plot_objective

    result = gp_minimize(branin, BRANIN, n_calls=40, random_state=0, callback=CheckpointSaver(tmp_path / "so far"))
    assert result.fun == branin(result.x) == result.func_vals.min() < 0.41
    assert len(result.x_iters) == 40
    assert result.x_iters == gp_minimize(branin, BRANIN, n_calls=40, random_state=0).x_iters
    assert plot_convergence(result).has_data()
    assert plot_objective(result, n_points=4, n_samples=5) is not None
    assert result.models[-1].predict(result.space.transform([result.x])) == pytest.approx(result.fun, abs=0.05)
    skopt.dump(result, tmp_path / "result", store_objective=False)
    assert skopt.load(tmp_path / "result").x == skopt.load(tmp_path / "so far").x == result.x


def test_named_arguments_and_choices_of_any_object():
    dimensions = [Real(0, 1, name="x"), Categorical([(8,), (8, 8), None], name="layers"), Integer(1, 9, name="n")]

    @use_named_args(dimensions)
    def objective(x, layers, n):
        return (x - 0.2) ** 2 + (layers != (8, 8)) + abs(n - 7) / 10

    assert gp_minimize(objective, dimensions, n_calls=30, random_state=0).x[1:] == [(8, 8), 7]


@pytest.mark.parametrize("known", [{}, {"y0": [branin([0, 0]), branin([1, 1])]}])
def test_starting_points_count_as_they_do_in_scikit_optimize(known):
    options = {"x0": [[0.0, 0.0], [1.0, 1.0]], "n_calls": 5, "n_initial_points": 3, "random_state": 0, **known}
    ours, theirs = (minimize(branin, BRANIN, **options) for minimize in (gp_minimize, skopt.gp_minimize))
    assert len(ours.x_iters) == len(theirs.x_iters)
    assert ours.x_iters[:2] == theirs.x_iters[:2]


def test_initial_points_come_from_the_generator_that_was_named(capsys):
    result = gp_minimize(branin, BRANIN, n_calls=10, n_initial_points=10, initial_point_generator="lhs", verbose=True)
    assert sorted(int(y / 1.5) for _, y in result.x_iters) == list(range(10))
    assert "Iteration No: 10" in capsys.readouterr().out


def test_a_callback_stops_the_search_and_nan_is_never_the_best():
    def objective(x):
        return np.nan if x[0] > 0 else branin(x)

    result = gp_minimize(objective, BRANIN, callback=lambda so_far: len(so_far.x_iters) == 20, random_state=0)
    assert len(result.x_iters) == 20
    assert result.fun == np.nanmin(result.func_vals)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"acq_func": "LCB"}, "acq_func='LCB'"),
        ({"xi": 0.5}, "xi=0.5"),
        ({"base_estimator": "RF"}, "base_estimator"),
        ({"space_constraint": print}, "space_constraint"),
        ({"kapa": 1}, "Did you mean 'kappa'"),
        ({"x0": [99.0, 0.0]}, "not a point"),
        ({"y0": [1.0]}, "x0"),
        ({"n_initial_points": 10, "n_calls": 5}, "n_calls"),
        ({"dimensions": [Categorical("ab", prior=[0.9, 0.1])]}, "prior"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_any_call(options, named):
    with pytest.raises(LikelierError, match=named):
        gp_minimize(pytest.fail, **{"dimensions": BRANIN, **options})


def test_an_optimizer_repeats_its_ask_until_told_and_survives_pickling():
    optimizer = Optimizer(BRANIN, random_state=0)
    assert optimizer.ask() == optimizer.ask()
    for _ in range(12):
        batch = optimizer.ask(n_points=4)
        assert len({tuple(x) for x in batch}) == 4
        result = optimizer.tell(batch, [branin(x) for x in batch])
        optimizer = pickle.loads(pickle.dumps(optimizer))
    assert result.fun < 0.45
    assert len(optimizer.run(branin, 2).x_iters) == 50


def test_a_search_is_an_estimator_with_pipelines_groups_and_several_scorers():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", SVC())])
    spaces = [
        ({f"model__{name}": each for name, each in SVM.items()}, 9),
        {"model": Categorical([LogisticRegression()]), "model__alpha": (1e-4, 1.0, "log-uniform")},
    ]
    options = {"scoring": ["accuracy", "f1_macro"], "refit": "f1_macro", "cv": GroupKFold(3), "random_state": 0}
    search = clone(BayesSearchCV(pipeline, spaces, n_iter=4, n_points=2, n_jobs=2, **options))
    search.fit(X, Y, groups=np.arange(len(Y)) % 5)
    assert len(search.cv_results_["params"]) == search.total_iterations == 13
    assert search.best_score_ == max(search.cv_results_["mean_test_f1_macro"]) > 0.9
    assert search.best_score_ == -min(result.fun for result in search.optimizer_results_)
    assert pickle.loads(pickle.dumps(search)).score(X, Y) > 0.9


def test_a_search_nests_and_stops_for_a_callback():
    search = BayesSearchCV(SVC(), SVM, n_iter=8, cv=3, random_state=0)
    assert cross_val_score(search, X, Y, cv=2).min() > 0.85
    assert len(search.fit(X, Y, callback=lambda so_far: len(so_far.x_iters) == 3).cv_results_["params"]) == 3


def test_a_search_goes_on_past_candidates_that_cannot_be_fitted():
    spaces = {"kernel": ["rbf", "no such kernel"], "C": (0.1, 10.0)}
    search = BayesSearchCV(SVC(), spaces, n_iter=8, cv=2, error_score=np.nan, random_state=0).fit(X, Y)
    assert search.best_params_["kernel"] == "rbf"
    assert np.isnan(search.optimizer_results_[0].func_vals).any()
    with pytest.raises(ValueError, match="fits failed"):
        BayesSearchCV(SVC(), {"C": (-2.0, -1.0)}, n_iter=2, error_score=np.nan).fit(X, Y)


@pytest.mark.parametrize("extra", ["skopt", "pymc"])
def test_a_missing_extra_names_the_command_that_installs_it(extra):
    code = f"""
        import sys
        sys.modules["{extra}"] = None
        try:
            import likelier.integrations.{extra}
        except Exception as error:
            print(error)
    """
    assert f"pip install 'likelier[{extra}]'" in output_of(start_python(code))
