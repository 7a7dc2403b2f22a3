from pathlib import Path

import pytest

from likelier import Choice, Float, Int, LikelierError, Study
from likelier.bo.sampler import Proposal


def square(trial):
    return trial.params["x"] ** 2


def test_a_study_says_whether_it_was_created_or_resumed_and_what_changed(stored, caplog):
    stored().optimize(square, 3)
    assert "created" in caplog.text
    stored({"x": Float(0, 2)}, seed=5)
    assert all(words in caplog.text for words in ("resumed 3 trials", "seed changed", "the space changed ('x' is now"))


def test_settings_left_out_are_the_stored_ones(stored):
    space = {"x": Float(0, 1), "y": Float(0, 1)}
    stored(space, direction="maximize", require="x + y <= 0.1")
    for study in (Study(space, stored.name, store=stored.store), Study.open(stored.name, stored.store)):
        assert study.direction == "maximize"
        assert all(sum(trial.params.values()) <= 0.1 and "random" in trial.why for trial in study.ask_batch(5))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"direction": "maximize"}, "direction"),
        ({"space": {"z": Float(0, 1)}}, "no parameter 'x'"),
        ({"require": "x >= 2"}, "No point"),
    ],
)
def test_a_change_that_cannot_be_made_leaves_the_study_as_it_was(stored, change, cause):
    stored(require="x <= 0.5", seed=1)
    with pytest.raises(LikelierError, match=cause):
        stored(seed=2, **change)
    study = Study.open(stored.name, stored.store)
    assert (study.space.names, study.space.require, study._settings.seed) == (["x"], ["x <= 0.5"], 1)


def test_an_unknown_name_is_an_error_and_creates_nothing(tmp_path):
    with pytest.raises(LikelierError, match="no study 'resnet'"):
        Study.open("resnet", tmp_path / "folder" / "store.db")
    with pytest.raises(LikelierError, match="No point"):
        Study({"x": Float(0, 1)}, "resnet", store=tmp_path / "store.db", require="x >= 2")
    with pytest.raises(LikelierError, match="needs a name"):
        Study({"x": Float(0, 1)}, store=tmp_path / "store.db")
    assert not list(tmp_path.iterdir())


def test_the_store_is_the_one_given_else_the_environments_else_in_this_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Study({"x": Float(0, 1)}, "a")
    monkeypatch.setenv("LIKELIER_STORE", "named.db")
    Study({"x": Float(0, 1)}, "a")
    Study({"x": Float(0, 1)}, "a", store=f"sqlite:///{tmp_path}/given.db")
    assert sorted(path.name for path in Path().glob("*.db")) == ["given.db", "likelier.db", "named.db"]


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
@pytest.mark.parametrize(
    "edit",
    [
        {"x": Float(-3, 3)},
        {"x": Float(0.2, 0.6)},
        {"kind": Choice(["c", "b", "a"])},
        {"kind": Choice(["a", "c"])},
        {"new": Int(1, 9)},
    ],
    ids=["wider", "narrower", "new choice", "swapped choice", "new parameter"],
)
def test_an_edited_space_learns_from_the_old_trials_and_leaves_them_alone(sqlite, sampler, edit):
    def objective(trial):
        return (trial.params["x"] - (1.3 if edit == {"x": Float(-3, 3)} else 0.3)) ** 2

    space = {"x": Float(0, 1), "kind": Choice(["a", "b"])}
    first = Study(space, "s", store=sqlite, sampler="random", seed=0)
    first.optimize(objective, 30)
    before = [trial.params for trial in first.trials]
    study = Study(space | edit, "s", store=sqlite, sampler=sampler)
    study.optimize(objective, 50)
    assert [trial.params for trial in study.trials[:30]] == before
    assert len(study.history) == 50
    assert "start" not in study.trials[30].why
    assert min(trial.value for trial in study.trials[30:]) < 0.01
    assert study.space.contains([study.best.params]).all()


def test_the_best_lies_inside_todays_space(stored):
    study = stored()
    study.add({"x": 0.9}, 0.0)
    study.add({"x": 0.1}, 1.0)
    assert stored({"x": Float(0, 0.5)}).best.number == 1
    with pytest.raises(LikelierError, match="inside the space"):
        _ = stored({"x": Float(2, 3)}).best


def test_a_running_program_keeps_its_own_space_and_one_opened_by_name_follows(database):
    old = Study({"x": Float(0, 1)}, "s", store=database, sampler="random")
    follower = Study.open("s", database)
    Study({"x": Float(0, 1), "y": Float(0, 1)}, "s", store=database).add({"x": 0, "y": 0})
    assert list(old.ask().params) == ["x"]
    assert [list(trial.params) for trial in follower.ask_batch(2)] == [["x", "y"]] * 2


def test_a_waiting_trial_that_the_space_has_left_behind_is_not_run(stored):
    stored().add({"x": 0.9})
    study = stored({"x": Float(0, 0.5)})
    assert study.ask().number == 1
    assert study.trials[0].state == "discarded"


def test_a_seed_repeats_a_study_but_no_restart_or_second_worker_replays_a_point(stored):
    in_memory = Study({"x": Float(0, 1)}, sampler="random", seed=3)
    workers = [stored(seed=3, noisy=True) for _ in range(3)]
    points = [worker.ask().params["x"] for _ in range(4) for worker in workers]
    assert points[0] == in_memory.ask().params["x"]
    assert len(set(points)) == 12


def test_each_opening_sees_what_the_others_did(stored):
    one, other = stored(), stored()
    trial = one.ask()
    other.tell(trial, 2.0)
    assert one.best.value == 2.0
    other.correct(0, 3.0)
    assert one.history.values.tolist() == [[3.0]]


def test_a_name_can_be_deleted_and_used_again(stored):
    old = stored()
    trial = old.ask()
    old.delete()
    new = stored()
    new.ask()
    with pytest.raises(LikelierError, match="deleted"):
        old.tell(trial, 1.0)
    assert [trial.state for trial in new.trials] == ["running"]


class Halves:
    def __init__(self, meanwhile=lambda: None):
        self.meanwhile = meanwhile

    def propose(self, space, history, pending, rng):
        self.meanwhile()
        return Proposal(space.snap(rng.random((1, 1)) * 1e-3 + 0.5 * len(pending))[0], "By halves.")


def test_a_sampler_object_is_passed_again_on_resuming(database):
    assert Study({"x": Float(0, 1)}, "s", store=database, sampler=Halves()).ask().why == "By halves."
    study = Study.open("s", database)
    study.tell(0, 1.0)
    with pytest.raises(LikelierError, match="sampler object"):
        study.ask()


def test_an_ask_searches_again_when_another_worker_took_a_point_nearby(database):
    rival = Study({"x": Float(0, 1)}, "s", store=database, sampler=Halves())
    once = [rival.ask]
    study = Study({"x": Float(0, 1)}, "s", store=database, sampler=Halves(lambda: once and once.pop()()))
    assert study.ask().params["x"] == pytest.approx(0.5, abs=0.01)
    assert len(study.trials) == 2
