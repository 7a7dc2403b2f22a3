import itertools
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likelier import Choice, Float, Int, LikelierError, SpaceExhausted, Study
from likelier.bo.space import Space

SAMPLERS = ["gp", "tpe", "random"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Float(1, 0), "reversed"),
        (lambda: Float(0, 1, log=True), "log scale needs low above zero"),
        (lambda: Float(0, float("inf")), "high must be a finite number"),
        (lambda: Float("0", 1), "low must be a finite number"),
        (lambda: Float(0, 1, step=0), "step must be above zero"),
        (lambda: Int(0.5, 3), "whole number"),
        (lambda: Choice([]), "from 1 to"),
        (lambda: Choice("adam"), "list of values"),
        (lambda: Choice(["a", "a"]), "'a' twice"),
        (lambda: Choice([len]), "a name each"),
        (lambda: Study({}), "dict of parameters"),
        (lambda: Study({"x": (0, 1)}), "Parameter 'x'"),
        (lambda: Study({"x": {"type": "float", "low": 0, "hihg": 1}}), "Did you mean 'high'"),
        (lambda: Study({"x": Float(0, 1, when={"solvr": "a"}), "solver": Choice(["a"])}), "Did you mean 'solver'"),
        (lambda: Study({"x": Float(0, 1, when={"c": "z"}), "c": Choice(["a"])}), "'x' applies when 'c'"),
        (lambda: Study({"a": Int(0, 1, when={"b": 0}), "b": Int(0, 1, when={"a": 0})}), "circle"),
        (lambda: Study({f"x{i}": Float(0, 1) for i in range(1001)}), "at most 1,000"),
    ],
)
def test_a_bad_space_is_refused_with_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        make()
    assert isinstance(caught.value, LikelierError)


@st.composite
def spaces(draw):
    """Parameters of every kind, some conditional, with limits that a known point meets."""
    space = {}
    for index in range(draw(st.integers(1, 6))):
        parents = [name for name, each in space.items() if isinstance(each, Choice)]
        when = None
        if parents and draw(st.booleans()):
            parent = draw(st.sampled_from(parents))
            when = {parent: list(space[parent].values)[: draw(st.integers(1, 2))]}
        low, count = draw(st.integers(-20, 20)), draw(st.integers(0, 30))
        step = draw(st.sampled_from([0.1, 0.25, 0.003, 5.0]))
        kinds = [
            Float(low, low + count, when=when),
            Float(10.0 ** -(abs(low) + 1), 0.1 * 10 ** (count % 4), log=True, when=when),
            Float(low, low + count * step + 0.001, step=step, when=when),
            Int(low, low + count, step=draw(st.integers(1, 4)), when=when),
            Int(1, 1 + count**3, log=True, when=when),
            Choice([None, True, 1, 1.5, "1"][: 1 + count % 5], when=when),
            Choice([64, 8, 0.5], when=when),
        ]
        space[f"p{index}"] = draw(st.sampled_from(kinds))
    numbers = [name for name, each in space.items() if not isinstance(each, Choice) and not each.when]
    known = Study(space, sampler="random", seed=draw(st.integers(0, 99))).ask().params
    limits = []
    for operator in draw(st.lists(st.sampled_from(["<=", ">=", "=="]), max_size=2)) if numbers else ():
        weights = {
            name: draw(st.sampled_from([1, 1, -1, 2])) for name in draw(st.sets(st.sampled_from(numbers), min_size=1))
        }
        limits.append((weights, operator, sum(weight * known[name] for name, weight in sorted(weights.items()))))
    return space, limits


def same(left, right):
    return type(left) is type(right) and left == right


def assert_valid(params, space, limits):
    for name, each in space.items():
        wanted = each.when or {}
        active = all(parent in params and any(same(params[parent], v) for v in wanted[parent]) for parent in wanted)
        assert (name in params) == active
        if active and isinstance(each, Choice):
            assert any(same(params[name], value) for value in each.values)
        elif active:
            assert type(params[name]) is (int if isinstance(each, Int) else float)
            assert each.low <= params[name] <= each.high
            assert not each.step or (Decimal(str(params[name])) - Decimal(str(each.low))) % Decimal(str(each.step)) == 0
    for weights, operator, bound in limits:
        excess = sum(weight * params[name] for name, weight in weights.items()) - bound
        assert {"<=": excess, ">=": -excess, "==": abs(excess)}[operator] < 1e-6


@pytest.mark.parametrize("sampler", SAMPLERS)
@settings(max_examples=40)
@given(spaces())
def test_every_proposal_is_inside_its_bounds_on_its_grid_within_its_limits_and_new(sampler, drawn):
    space, limits = drawn
    require = [
        " + ".join(f"{w} * {name}" for name, w in terms.items()) + f" {op} {bound!r}" for terms, op, bound in limits
    ]
    study = Study(space, sampler=sampler, seed=0, require=require)
    study.optimize(lambda trial: sum(v for v in trial.params.values() if isinstance(v, int | float)), 14)
    for trial in study.trials:
        assert trial.state == "complete"
        assert_valid(trial.params, space, limits)
    assert len({repr(trial.params) for trial in study.trials}) == len(study.trials) > 0
    assert study.history.inside.all()
    assert study.space.contains([trial.params for trial in study.trials]).all()


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_space_of_twelve_points_ends_after_twelve_trials_running_ones_included(sampler):
    study = Study({"n": Int(1, 4), "kind": Choice(["a", "b", "c"])}, sampler=sampler, seed=1)
    for _ in range(8):
        trial = study.ask()
        study.tell(trial, trial.params["n"])
    assert len(study.ask_batch(10)) == 4
    assert len({repr(trial.params) for trial in study.trials}) == 12
    with pytest.raises(SpaceExhausted):
        study.ask()


def test_an_inactive_parameter_does_not_count_in_what_is_a_repeat():
    space = {
        "deep": Choice([False, True]),
        "layers": Int(1, 3, when={"deep": True}),
        "skip": Choice([0, 1], when={"layers": 3}),
    }
    study = Study(space, sampler="random")
    study.optimize(lambda trial: 0.0, 100)
    assert len(study.trials) == 1 + 2 + 2


def test_a_noisy_study_repeats_points():
    study = Study({"n": Int(1, 2)}, sampler="random", noisy=True)
    study.optimize(lambda trial: 0.0, 9)
    assert len(study.trials) == 9


def test_an_integer_too_large_for_a_float_stays_exact():
    study = Study({"seed": Int(0, 2**64)}, sampler="random")
    assert 0 <= study.ask().params["seed"] <= 2**64
    study.add({"seed": 2**63 + 1})
    assert study.ask().params == {"seed": 2**63 + 1}


def test_steps_of_a_tenth_are_exact():
    study = Study({"x": Float(0, 1, step=0.1)}, sampler="random")
    assert sorted(trial.params["x"] for trial in study.ask_batch(20)) == [tenths / 10 for tenths in range(11)]


def test_the_ends_of_a_log_scale_come_back_as_themselves():
    space = Space({"x": Float(1e-5, 0.1, log=True)})
    assert [space.decode(np.array([end]))["x"] for end in (0.0, 1.0)] == [1e-5, 0.1]


def test_each_integer_is_drawn_equally_often_and_a_log_scale_by_decade():
    space = Space({"n": Int(1, 4), "x": Float(1e-4, 1, log=True)})
    drawn = [space.decode(point) for point in space.sample(8000, np.random.default_rng(0))]
    assert np.bincount([each["n"] for each in drawn])[1:] == pytest.approx([2000] * 4, rel=0.07)
    assert np.histogram(np.log10([each["x"] for each in drawn]), 4, (-4, 0))[0] == pytest.approx([2000] * 4, rel=0.07)


def test_a_choice_of_numbers_is_ordered():
    space = Space({"batch": Choice([64, 8, 512]), "kind": Choice([1, "b"])})
    assert space.categorical.tolist() == [False, True]
    assert space.encode([{"batch": size} for size in (8, 64, 512)])[:, 0] == pytest.approx([1 / 6, 3 / 6, 5 / 6])


def test_every_point_of_a_limited_grid_is_listed_once():
    space = Space({name: Int(0, 12) for name in "abc"}, ["2 * a + 3 * b + 5 * c == 31", "a >= c"])
    expected = [p for p in itertools.product(range(13), repeat=3) if np.dot(p, [2, 3, 5]) == 31 and p[0] >= p[2]]
    assert sorted(tuple(space.decode(point).values()) for point in space.every_point()) == expected
