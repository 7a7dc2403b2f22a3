import math
import pickle

import numpy as np
import optuna
import pytest
from optuna.testing import pytest_samplers
from optuna.trial import TrialState

from likelier import Choice, Float, Int, LikelierError, Study
from likelier.integrations.optuna import GPSampler, TPESampler, from_optuna, import_study, to_optuna
from tests.support import states

optuna.logging.set_verbosity(optuna.logging.ERROR)
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
ours = pytest.mark.parametrize("sampler", [GPSampler, TPESampler])


class TestOptunasOwnSuite(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture(params=[GPSampler, TPESampler])
    def sampler(self, request):
        return request.param


def bowl(trial):
    return sum((trial.suggest_float(name, -5, 5) - centre) ** 2 for name, centre in (("x", 3), ("y", -2)))


def network(trial):
    layers = trial.suggest_int("layers", 1, 3)
    loss = sum((trial.suggest_int(f"units {index}", 1, 100) / 100 - 0.7) ** 2 for index in range(layers))
    if trial.suggest_categorical("solver", ["adam", "sgd"]) == "sgd":
        return loss + (trial.suggest_float("momentum", 0, 1) - 0.9) ** 2 + 0.2 * abs(layers - 2)
    return loss + 0.3 + 0.2 * abs(layers - 2)


def run(sampler, objective, trials, n_jobs=1, **settings):
    study = optuna.create_study(sampler=sampler, **settings)
    study.optimize(objective, n_trials=trials, n_jobs=n_jobs, catch=ZeroDivisionError)
    return study


@ours
@pytest.mark.parametrize(("objective", "goal"), [(bowl, 0.1), (network, 0.03)])
def test_our_samplers_find_the_best_in_a_define_by_run_space(sampler, objective, goal):
    assert np.median([run(sampler(seed), objective, 50).best_value for seed in range(5)]) < goal


@ours
def test_a_seed_repeats_a_study_and_a_restart_replays_no_point(sampler):
    first, second = (run(sampler(seed=1), bowl, 12) for _ in range(2))
    assert [trial.params for trial in first.trials] == [trial.params for trial in second.trials]
    first.sampler = pickle.loads(pickle.dumps(first.sampler))
    first.optimize(bowl, n_trials=12)
    assert len({tuple(trial.params.values()) for trial in first.trials}) == 24


@ours
def test_threads_and_open_asks_get_different_points(sampler):
    study = run(sampler(seed=0), bowl, 24, n_jobs=4)
    for _ in range(8):
        bowl(study.ask())
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 32


@ours
@pytest.mark.parametrize("pruner", [optuna.pruners.MedianPruner(), optuna.pruners.HyperbandPruner(1, 9)])
def test_pruned_and_failed_trials_are_learnt_from(sampler, pruner):
    def objective(trial):
        value = bowl(trial) / (trial.params["x"] > -3)
        if trial.params["y"] > 4:
            raise optuna.TrialPruned
        for step in range(9):
            trial.report(value + 1 / (1 + step), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = run(sampler(seed=0), objective, 60, pruner=pruner, study_name="pruned")
    assert study.get_trials(states=[TrialState.PRUNED])
    assert study.best_value < 0.5


@ours
@pytest.mark.parametrize("by_function", [False, True])
def test_constraints_are_kept_to(sampler, by_function):
    def objective(trial):
        value = bowl(trial)
        if not by_function:
            trial.set_constraint("left", trial.params["x"] - 1)
        return value

    function = (lambda trial: [trial.params["x"] - 1]) if by_function else None
    best = run(sampler(seed=0, constraints_func=function), objective, 70).best_trial
    assert 0.7 < best.params["x"] <= 1


@ours
def test_several_objectives_in_both_directions(sampler):
    def objective(trial):
        x, waste = trial.suggest_float("x", 0, 1), trial.suggest_float("waste", 0, 1)
        return x + waste, math.sqrt(x) - waste

    front = run(sampler(seed=0), objective, 50, directions=["minimize", "maximize"]).best_trials
    assert len(front) > 8
    assert np.median([trial.params["waste"] for trial in front]) < 0.05


@ours
@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_choices_may_be_any_objects_and_a_small_space_is_tried_whole_before_any_repeat(sampler):
    options = [(1, 2), (3,), None, math.inf]
    study = run(sampler(seed=0), lambda trial: options.index(trial.suggest_categorical("c", options)), 9)
    assert sorted(trial.value for trial in study.trials[:4]) == [0, 1, 2, 3]
    assert len(study.trials) == 9


PLANE = {"x": Float(-5, 5), "y": Float(-5, 5)}


def distance(trial):
    return (trial.params["x"] - 3) ** 2 + (trial.params["y"] + 2) ** 2


@pytest.mark.parametrize("sampler", [optuna.samplers.CmaEsSampler, optuna.samplers.TPESampler])
def test_optunas_sampler_proposes_in_a_study_what_it_does_at_home(sampler):
    study = Study(PLANE, sampler=from_optuna(sampler(seed=0)), direction="maximize")
    study.optimize(lambda trial: -distance(trial), 40)
    for here, there in zip(study.trials, run(sampler(seed=0), bowl, 40).trials, strict=True):
        assert here.params == pytest.approx(there.params)
    assert sampler.__name__ in study.best.why


def test_optunas_sampler_keeps_to_conditions_limits_and_constraints_with_two_objectives():
    space = {"a": Float(0, 1, step=0.05), "b": Float(0, 1), "c": Choice(["p", "q"]), "n": Int(1, 9, when={"c": "q"})}
    sampler = from_optuna(optuna.samplers.NSGAIISampler(population_size=8, seed=0))
    study = Study(space, sampler=sampler, require="a + b <= 1", direction={"a": "maximize", "b": "maximize"})
    for _ in range(10):
        for trial in study.ask_batch(6):
            study.tell(trial, {name: trial.params[name] for name in "ab"}, constraints=[trial.params["a"] - 0.8])
    assert study.space.contains([trial.params for trial in study.trials]).all()
    assert len(study.pareto) > 3


def test_optunas_seeded_sampler_goes_on_after_a_restart(sqlite):
    for trials in (10, 20):
        study = Study(PLANE, "s", store=sqlite, sampler=from_optuna(optuna.samplers.RandomSampler(seed=0)))
        study.optimize(distance, trials)
    unbroken = run(optuna.samplers.RandomSampler(seed=0), bowl, 20)
    assert [trial.value for trial in study.trials] == pytest.approx([trial.value for trial in unbroken.trials])


@pytest.fixture
def theirs(tmp_path):
    def objective(trial):
        value = network(trial)
        trial.set_user_attr("host", f"node {trial.number}")
        trial.set_constraint("memory", trial.params["layers"] - 2.5)
        trial.report(value + 1, 0)
        trial.report(value, 5)
        if trial.number % 5 == 3:
            raise optuna.TrialPruned
        return value / (trial.number != 4)

    url = f"sqlite:///{tmp_path}/optuna.db"
    study = run(optuna.samplers.RandomSampler(seed=0), objective, 25, study_name="net", storage=url)
    study.set_user_attr("owner", "vision")
    network(study.ask())
    study.enqueue_trial({"layers": 1, "units 0": 70, "solver": "adam"})
    return study


def essentials(study):
    return [
        (t.state, t.params, t.values, t.user_attrs, t.intermediate_values, t.datetime_start, t.datetime_complete)
        for t in study.trials
    ]


def test_a_study_comes_from_optuna_whole_and_goes_back_whole(theirs, database):
    import_study(theirs, store=database)
    study = Study.open("net", database)
    assert states(study)[2:5] == ["complete", "pruned", "failed"]
    assert study.space.parameters["momentum"].when == {"solver": ["sgd"]}
    assert study.space.parameters["units 1"].when == {"layers": [2, 3]}
    assert (study.best.number, study.best.notes) == (theirs.best_trial.number, theirs.best_trial.user_attrs)
    back = to_optuna(study)
    assert essentials(back) == essentials(theirs)
    assert back.user_attrs == {"owner": "vision"}
    assert study.ask().params == {"layers": 1, "units 0": 70, "solver": "adam"}
    assert "model predicts" in study.ask().why
    with pytest.raises(LikelierError, match="already a study 'net'"):
        import_study(theirs, store=database)


def test_an_exported_study_opens_in_optunas_plots():
    from optuna.visualization import matplotlib as plots

    study = Study(PLANE | {"n": Int(2, 64, log=True, step=2)}, seed=0, sampler="random")
    study.optimize(lambda trial: trial.report(0, 1.0) or distance(trial), 12)
    study.add({"x": 7, "y": 0, "n": 2}, 20.0)
    study.discard(3)
    exported = to_optuna(study)
    assert exported.best_params == study.best.params
    for plot in (plots.plot_optimization_history, plots.plot_param_importances, plots.plot_intermediate_values):
        assert plot(exported).has_data()
    assert states(import_study(exported)) == states(study)


def test_objectives_keep_their_names_and_directions():
    study = Study(PLANE, direction={"cost": "minimize", "taste": "maximize"}, sampler="random")
    study.optimize(lambda trial: {"cost": trial.params["x"], "taste": trial.params["y"]}, 10)
    exported = to_optuna(study)
    assert [trial.number for trial in exported.best_trials] == sorted(trial.number for trial in study.pareto)
    assert import_study(exported).direction == study.direction


def test_studies_move_from_the_command_line(theirs, cli):
    assert "27 trials" in cli("from-optuna", "sqlite:///optuna.db", "net").err
    cli("to-optuna", "net", "sqlite:///back.db")
    assert essentials(optuna.load_study(study_name="net", storage="sqlite:///back.db")) == essentials(theirs)
    assert "already has" in cli("to-optuna", "net", "sqlite:///back.db", status=2).err
    assert "Did you mean 'net'" in cli("from-optuna", "sqlite:///optuna.db", "nett", status=2).err
    assert "no file" in cli("from-optuna", "sqlite:///missing.db", "net", status=2).err
    assert "a URL such as" in cli("from-optuna", "optuna.db", "net", status=2).err
