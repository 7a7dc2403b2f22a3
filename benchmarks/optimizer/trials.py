"""Run our samplers, and print how many times fewer trials they need than each recorded peer."""

import argparse
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.optimizer import curves
from benchmarks.optimizer.optimizers import OURS, PEERS
from benchmarks.optimizer.problems import REAL_KINDS, Problem, problems

Runs = dict[str, dict[str, np.ndarray]]  # by optimizer and problem: (seeds, budget) best-so-far values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", nargs="+", choices=OURS, default=["gp"])
    parser.add_argument("--data", type=Path, help="the folder that holds lcbench/")
    parser.add_argument("--problems", nargs="+", default=["development"], help="all, set-aside, kinds or names")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--budget", type=int, default=60)
    parser.add_argument("--chart", type=Path, help="a PNG or SVG file for the median curves")
    options = parser.parse_args()

    runs: Runs = {}
    for peer in PEERS:
        if known := curves.recorded(curves.RECORDED / f"{peer}.csv", options.budget):
            runs[peer] = {name: np.array(list(seeds.values())) for name, seeds in known.items()}
    peers = list(runs)
    chosen = [
        problem
        for problem in problems(options.data)
        if problem.is_among(options.problems) and any(problem.name in runs[peer] for peer in peers)
    ]
    if not chosen:
        parser.error(f"no peer is on record for these problems with a budget of {options.budget}")

    threadpool_limits(1)
    for sampler in options.sampler:
        runs[sampler] = {}
        for problem in chosen:
            print(f"{sampler} on {problem.name}", file=sys.stderr)
            seeds = range(options.seeds)
            runs[sampler][problem.name] = np.array(
                [curves.run(OURS[sampler], problem, options.budget, s) for s in seeds]
            )
        print(table(runs, sampler, peers, chosen), end="\n\n", flush=True)
    if options.chart:
        draw(runs, chosen, options.chart)


def table(runs: Runs, sampler: str, peers: list[str], chosen: list[Problem]) -> str:
    def row(label: str, group: list[Problem]) -> str:
        cells = []
        for peer in peers:
            names = [problem.name for problem in group if problem.name in runs[peer]]
            ratios = [curves.trials_saved(runs[sampler][name], runs[peer][name]) for name in names]
            partly = f" ({len(names)} of them)" if len(names) < len(group) else ""
            cells.append(f"{curves.geometric_mean(ratios):.2f}×{partly}" if ratios else "")
        return f"| {label} | {' | '.join(cells)} |"

    groups = {"all": chosen, "real tuning tasks": [problem for problem in chosen if problem.kind in REAL_KINDS]}
    groups |= {problem.kind: [other for other in chosen if other.kind == problem.kind] for problem in chosen}
    if 0 < len(aside := [problem for problem in chosen if problem.set_aside]) < len(chosen):
        groups |= {"set aside": aside, "set aside, real": [problem for problem in aside if problem.kind in REAL_KINDS]}
    lines = [f"| `{sampler}`: trials saved over | {' | '.join(peers)} |", "|---" * (1 + len(peers)) + "|"]
    lines += [row(f"**{label}** ({len(group)})", group) for label, group in groups.items() if group]
    lines += [row(problem.name + " (set aside)" * problem.set_aside, [problem]) for problem in chosen]
    return "\n".join(lines)


def draw(runs: Runs, chosen: list[Problem], path: Path) -> None:
    """Each optimizer's median distance from the lowest value that any run found."""
    import altair as alt

    rows = []
    for problem in chosen:
        ran = {optimizer: found[problem.name] for optimizer, found in runs.items() if problem.name in found}
        lowest = min(values.min() for values in ran.values())
        gaps = {optimizer: np.median(values, axis=0) - lowest for optimizer, values in ran.items()}
        floor = min(gap[gap > 0].min(initial=np.inf) for gap in gaps.values()) / 2
        rows += [
            {"problem": problem.name, "optimizer": optimizer, "trials": trial + 1, "gap": max(value, floor)}
            for optimizer, gap in gaps.items()
            for trial, value in enumerate(gap.tolist())
        ]
    order = [name for name in [*OURS, *PEERS] if name in runs]
    ours = alt.FieldOneOfPredicate(field="optimizer", oneOf=list(OURS))
    lines = (
        alt.Chart(alt.Data(values=rows), width=210, height=140)
        .mark_line(interpolate="step-after")
        .encode(
            x="trials:Q",
            y=alt.Y("gap:Q", title=None).scale(type="log", nice=False).axis(format="~g", grid=False, tickCount=4),
            color=alt.Color("optimizer:N", sort=order).legend(orient="top", title=None),
            strokeWidth=alt.condition(ours, alt.value(2.5), alt.value(1.2)),
        )
    )
    facet = alt.Facet("problem:N", sort=[problem.name for problem in chosen], title=None)
    title = "Median distance from the best value that any run found (lower is better)"
    lines.facet(facet, columns=4, title=title).resolve_scale(y="independent").save(path)


if __name__ == "__main__":
    main()
