"""The benchmark's problems. All are minimized, and their spaces are in the form of a space file."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.optimizer import models
from benchmarks.optimizer.spaces import Objective, Space, integer, real

REAL_KINDS = ("lcbench", "sklearn")


@dataclass(frozen=True)
class Problem:
    name: str
    kind: str
    space: Space
    build: Callable[[], Objective]  # called when the problem is run, so that listing problems imports nothing dear
    set_aside: bool  # never run while a sampler is being developed

    def is_among(self, wanted: list[str]) -> bool:
        """Whether `wanted` has this problem's name, its tier, or its kind (which means the development problems)."""
        names = {"set-aside"} if self.set_aside else {"development", self.kind}
        return not {self.name, "all", *names}.isdisjoint(wanted)


def problems(data: Path | None) -> list[Problem]:
    """Every problem. The LCBench tasks need `data`, a folder that holds lcbench/model.onnx and encoding.json."""
    found = [_lcbench(data, task) for task in LCBENCH_TASKS] if data else []
    found += [
        Problem(name, "sklearn", space, partial(models.objective, name), name in models.SET_ASIDE)
        for name, (space, _, _) in models.TASKS.items()
    ]
    # f9 and f19 are left out: their optimum lies near the centre.
    found += [_bbob(f, d, d, False) for f, d in [(1, 8), (2, 4), (7, 5), (8, 3), (10, 2), (14, 6), (17, 10), (21, 4)]]
    found += [_bbob(f, d, d, True) for f, d in [(5, 10), (6, 5), (13, 3), (15, 6)]]
    found += [_bbob(f, used, d, False) for f, used, d in [(1, 4, 30), (8, 3, 20), (14, 5, 20)]]
    found += [_bbob(f, used, d, True) for f, used, d in [(7, 4, 25), (13, 3, 50)]]
    return found


def _bbob(function: int, used: int, dimensions: int, set_aside: bool) -> Problem:
    """The distance from the optimum of a BBOB function of `used` parameters, hidden among `dimensions`."""
    names = [f"x{i}" for i in range(dimensions)]
    matter = [names[i] for i in sorted(np.random.default_rng(function).permutation(dimensions)[:used])]

    def build() -> Objective:
        import ioh

        bbob = ioh.get_problem(function, instance=1 + dimensions % 5, dimension=used)
        return lambda params: bbob([params[name] for name in matter]) - bbob.optimum.y

    space = {name: real(-5, 5) for name in names}
    if used < dimensions:
        return Problem(f"f{function}-{used}-of-{dimensions}", "sparse", space, build, set_aside)
    return Problem(f"f{function}-{dimensions}d", "bbob", space, build, set_aside)


LCBENCH_TASKS = ("3945", "7593", "126026", "146212", "167104", "167152", "167168", "168330", "189354", "189906")
LCBENCH_SET_ASIDE = ("126026", "167152", "189354")
LCBENCH_EPOCHS = 52
LCBENCH_SPACE = {  # in the order of the network's inputs
    "batch_size": integer(16, 512, log=True),
    "learning_rate": real(1e-4, 0.1, log=True),
    "momentum": real(0.1, 0.99),
    "weight_decay": real(1e-5, 0.1),
    "num_layers": integer(1, 5),
    "max_units": integer(64, 1024, log=True),
    "max_dropout": real(0, 1),
}


def _lcbench(data: Path, task: str) -> Problem:
    build = partial(lcbench_error, data, task)
    return Problem(f"lcbench-{task}", "lcbench", LCBENCH_SPACE, build, task in LCBENCH_SET_ASIDE)


def lcbench_error(data: Path, task: str) -> Callable[..., float]:
    """f(params, epoch=52): a neural network's validation error on one OpenML task, by YAHPO Gym's surrogate."""
    code = json.loads((data / "lcbench" / "encoding.json").read_text())["OpenML_task_id"][task]

    def error(params: dict[str, Any], epoch: int = LCBENCH_EPOCHS) -> float:
        inputs = {
            "x_cat": np.array([[code]], np.int32),
            "x_cont": np.array([[epoch, *(params[name] for name in LCBENCH_SPACE)]], np.float32),
        }
        return 100.0 - float(_network(data).run(None, inputs)[0][0, 1])

    return error


@cache
def _network(data: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(data / "lcbench" / "model.onnx"), options)
