"""Three problems of each kind. All are minimized, and those named lcbench need the data folder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.optimizer import models
from benchmarks.optimizer.problems import LCBENCH_SPACE, lcbench_error
from benchmarks.optimizer.spaces import Space, choice, integer, real

Params = dict[str, Any]

# The other LCBench tasks are left for checking the result.
PRUNING_TASKS = ("3945", "7593", "146212", "167104", "167168", "168330", "189906")

# With its integers as real numbers, which the surrogate accepts: Optuna's GP takes minutes a run otherwise.
RELAXED = {name: real(about["low"], about["high"], about["log"]) for name, about in LCBENCH_SPACE.items()}


@dataclass(frozen=True)
class Problem:
    name: str
    kind: str
    space: Space
    objective: Callable[..., Any]  # a number, NaN for a failure, or a tuple for several objectives
    constraints: Callable[[Params], list[float]] | None = None
    noise: float = 0.0  # the standard deviation of what is added before the optimizer is told
    reference: tuple[float, ...] = ()  # the corner from which hypervolume is measured


def problems(data: Path | None, wanted: Sequence[str] = ("",)) -> list[Problem]:
    """Those whose name, which starts with the kind, holds one of the `wanted` texts."""

    def network(task: str) -> Callable[..., float]:
        load = cache(lambda: lcbench_error(data, task))
        return lambda *arguments: load()(*arguments)

    first, second, third = map(network, ("7593", "167104", "189906"))
    found = [
        Problem("tree", "conditional", TREE, tree),
        Problem("three-models", "conditional", THREE_MODELS, three_models),
        Problem("svc-digits", "conditional", SVC, lambda params: _svc()(params)),
        Problem("branin", "noisy", cube(2), branin, noise=3.0),
        Problem("hartmann", "noisy", cube(6), hartmann, noise=0.15),
        Problem("lcbench", "noisy", RELAXED, second, noise=1.0),
        Problem("gramacy", "constrained", cube(2), lambda params: sum(params.values()), gramacy_limits),
        Problem("pressure-vessel", "constrained", VESSEL, vessel_cost, vessel_limits),
        Problem("lcbench", "constrained", RELAXED, first, lambda params: [log_weights(params) - 4.7]),
        Problem("branin-currin", "two objectives", cube(2), lambda p: (branin(p), currin(p)), reference=(18, 6)),
        Problem("concave", "two objectives", cube(5), concave, reference=(1.1, 1.5)),
        Problem("lcbench", "two objectives", RELAXED, lambda p: (third(p), log_weights(p)), reference=(60, 6)),
        Problem("dtlz2", "three objectives", cube(6), dtlz2, reference=(1.2, 1.2, 1.2)),
        Problem("three-wells", "three objectives", cube(4), three_wells, reference=(0.8, 0.8, 0.8)),
        Problem(
            "lcbench",
            "three objectives",
            RELAXED,
            lambda params: (second(params), log_weights(params), -math.log2(params["batch_size"])),
            reference=(30, 6, -3.5),
        ),
        Problem("branin", "batches", cube(2), branin),
        Problem("hartmann", "batches", cube(6), hartmann),
        Problem("lcbench", "batches", LCBENCH_SPACE, third),
        Problem("wall", "failing", cube(4), lambda p: math.nan if p["x0"] > 0.72 else bowl(p, 0.7)),
        Problem("slant", "failing", cube(3), lambda p: math.nan if p["x0"] + p["x1"] < 0.55 else bowl(p, 0.3)),
        Problem("lcbench", "failing", LCBENCH_SPACE, lambda p: math.nan if log_weights(p) > 5.8 else first(p)),
        *(Problem(f"lcbench-{task}", "pruning", LCBENCH_SPACE, network(task)) for task in PRUNING_TASKS),
    ]
    named = [replace(each, name=f"{each.kind}: {each.name}") for each in found if data or "lcbench" not in each.name]
    return [problem for problem in named if any(part in problem.name for part in wanted)]


def cube(dimensions: int) -> Space:
    return {f"x{i}": real(0, 1) for i in range(dimensions)}


def only(parameter: dict[str, Any], **when: Any) -> dict[str, Any]:
    return parameter | {"when": {parent: list(values) for parent, values in when.items()}}


def vector(params: Params) -> np.ndarray:
    return np.array([params[f"x{i}"] for i in range(len(params))])


def bowl(params: Params, centre: float) -> float:
    return float(np.sum((vector(params) - centre) ** 2))


def branin(params: Params) -> float:
    x, y = 15 * params["x0"] - 5, 15 * params["x1"]
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def currin(params: Params) -> float:
    x, y = params["x0"], max(params["x1"], 1e-9)
    return -math.expm1(-0.5 / y) * float(np.polyval([2300, 1900, 2092, 60], x) / np.polyval([100, 500, 4, 20], x))


HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])
HARTMANN_STEEPNESS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(params: Params) -> float:
    return -float(HARTMANN_DEPTHS @ np.exp(-(HARTMANN_STEEPNESS * (vector(params) - HARTMANN_CENTRES) ** 2).sum(1)))


def log_weights(params: Params) -> float:
    """Roughly log10 of the number of weights in an LCBench network."""
    return math.log10(100 * params["max_units"] + (params["num_layers"] - 1) * params["max_units"] ** 2 / 2)


# Conditional

TREE = {
    "root": choice("left", "right"),
    "left": only(choice("a", "b"), root=["left"]),
    "right": only(choice("c", "d"), root=["right"]),
    "shared_left": only(real(0, 1), root=["left"]),
    "shared_right": only(real(0, 1), root=["right"]),
    **{leaf: only(real(-1, 1), left=[leaf]) for leaf in "ab"},
    **{leaf: only(real(-1, 1), right=[leaf]) for leaf in "cd"},
}


def tree(params: Params) -> float:
    """After Jenatton et al. (2017), with the optima moved off the centre and off the bounds."""
    leaf = params[params["root"]]
    floor, centre = {"a": (0.3, 0.5), "b": (0.2, -0.3), "c": (0.1, -0.6), "d": (0.4, 0.2)}[leaf]
    return floor + (params[leaf] - centre) ** 2 + abs(params[f"shared_{params['root']}"] - 0.2)


THREE_MODELS = {
    "model": choice("linear", "forest", "network"),
    "features": real(0, 1),
    "penalty": only(real(1e-4, 10, log=True), model=["linear", "network"]),
    "depth": only(integer(1, 16), model=["forest"]),
    "share": only(real(0.1, 1), model=["forest"]),
    "rate": only(real(1e-5, 1, log=True), model=["network"]),
    "solver": only(choice("adam", "sgd"), model=["network"]),
    "momentum": only(real(0, 0.99), solver=["sgd"]),
}


def three_models(params: Params) -> float:
    """The model that is best once tuned is the worst at random."""
    loss = (params["features"] - 0.75) ** 2
    if params["model"] == "linear":
        return loss + 0.4 + 0.02 * (math.log10(params["penalty"]) + 0.5) ** 2
    if params["model"] == "forest":
        return loss + 0.2 + 0.1 * math.log(params["depth"] / 11) ** 2 + (params["share"] - 0.35) ** 2
    loss += 0.03 * (math.log10(params["penalty"]) + 3) ** 2
    if params["solver"] == "adam":
        return loss + 0.1 + 0.2 * (math.log10(params["rate"]) + 3.2) ** 2
    return loss + 0.2 * (math.log10(params["rate"]) + 1.6) ** 2 + 0.5 * (params["momentum"] - 0.85) ** 2


SVC = {
    "kernel": choice("linear", "rbf", "poly", "sigmoid"),
    "C": real(1e-3, 1e3, log=True),
    "gamma": only(real(1e-5, 10, log=True), kernel=["rbf", "poly", "sigmoid"]),
    "degree": only(integer(2, 5), kernel=["poly"]),
    "coef0": only(real(-1, 1), kernel=["poly", "sigmoid"]),
}
_svc = cache(lambda: models.objective("svc-digits"))


# Constrained


def gramacy_limits(params: Params) -> list[float]:
    x, y = params["x0"], params["x1"]
    return [1.5 - x - 2 * y - 0.5 * math.sin(2 * math.pi * (x**2 - 2 * y)), x**2 + y**2 - 1.5]


VESSEL = {"shell": real(0.0625, 3), "head": real(0.0625, 3), "radius": real(10, 80), "length": real(10, 200)}


def vessel_cost(params: Params) -> float:
    shell, head, radius, length = (params[name] for name in VESSEL)
    return 0.6224 * shell * radius * length + 1.7781 * head * radius**2 + shell**2 * (3.1661 * length + 19.84 * radius)


def vessel_limits(params: Params) -> list[float]:
    shell, head, radius, length = (params[name] for name in VESSEL)
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]


# Several objectives


def concave(params: Params) -> tuple[float, float]:
    """ZDT2's front, with its optimum moved inside the box."""
    x = vector(params)
    distance = 1 + 3 * float(np.sum((x[1:] - [0.2, 0.8, 0.3, 0.65]) ** 2))
    return float(x[0]), distance - float(x[0]) ** 2 / distance


def dtlz2(params: Params) -> tuple[float, ...]:
    """With its optimum moved off the centre."""
    x = vector(params)
    radius, (up, around) = 1 + float(np.sum((x[2:] - [0.25, 0.7, 0.8, 0.35]) ** 2)), x[:2] * math.pi / 2
    return radius * math.cos(up) * math.cos(around), radius * math.cos(up) * math.sin(around), radius * math.sin(up)


def three_wells(params: Params) -> tuple[float, ...]:
    wells = np.array([[0.1, 0.2, 0.8, 0.3], [0.4, 0.1, 0.9, 0.7], [0.2, 0.6, 0.6, 0.2]])
    return tuple((-np.expm1(-2 * ((vector(params) - wells) ** 2).sum(axis=1))).tolist())
