import sys
from pathlib import Path
from statistics import correlation

from examples.shop import lift
from likelier import Study
from tests.support import run_in, states

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_network_is_tuned_with_early_stopping(tmp_path):
    run_in(tmp_path, sys.executable, EXAMPLES / "network.py", "16")
    study = Study.open("network", tmp_path / "likelier.db")
    assert set(states(study)) == {"complete", "pruned"}
    assert study.best.value > 0.95


def test_a_program_that_is_not_python_is_tuned(tmp_path):
    run_in(tmp_path, "sh", EXAMPLES / "program" / "tune.sh")
    study = Study.open("oven", tmp_path / "likelier.db")
    assert states(study) == ["complete"] * 30
    assert study.best.value < 0.9 * sorted(trial.value for trial in study.trials[:5])[2]


def test_mixtures_are_run_by_hand_from_a_spreadsheet(tmp_path):
    assert "Best: trial" in run_in(tmp_path, "sh", EXAMPLES / "mixtures" / "campaign.sh")
    study = Study.open("biscuits", tmp_path / "likelier.db")
    assert states(study) == ["complete"] * 24
    assert {sum(trial.params.values()) - trial.params["oven"] for trial in study.trials} == {100}
    assert study.best.value > 7


def test_a_shop_is_tuned_by_measured_effects(tmp_path):
    run_in(tmp_path, sys.executable, EXAMPLES / "shop.py")
    study = Study.open("discount", tmp_path / "likelier.db")
    assert len({trial.analysis for trial in study.trials if trial.stderr > 0}) == 20
    truths, measured = zip(*((lift(**trial.params), trial.value) for trial in study.trials), strict=True)
    assert correlation(truths, measured) > 0.5
    assert 0.17 < study.best.params["discount"] < 0.37
