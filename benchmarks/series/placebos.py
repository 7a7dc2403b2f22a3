"""False alarms, interval score, error and power on real placebos, beside the peers' recorded answers."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.series.panels import SETS, Case, drawn, listed
from benchmarks.series.peers import RECORDED
from benchmarks.series.tables import print_table
from likelier import causal_impact

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def analyse(cases: Iterable[Case], draws: int = 1000) -> pd.DataFrame:
    rows = []
    for case in cases:
        response = case.data.iloc[:, 0]
        after = len(response) - case.before
        impact = causal_impact(
            case.data, response.name, response.index[case.before], end=response.index[-1], draws=draws
        )
        rows.append(
            {"panel": case.panel, "case": case.number, "group": case.group, "peer": "Likelier"}
            | {"observed": impact.observed, "size": abs(response.iloc[: case.before].mean()) * after}
            | {"lower": impact.expected.lower, "median": impact.expected.value, "upper": impact.expected.upper}
            | {"rank": impact.probability, "mixed": impact.fit.posterior.sample.mixed}
        )
    return pd.DataFrame(rows)


def with_peers(ours: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    facts = ours[["panel", "case", "group", "observed", "size"]]
    table = pd.concat([ours, peers.merge(facts, on=[name for name in ("panel", "case") if name in peers])])
    below, above = (
        (table["lower"] - table["observed"]).clip(lower=0),
        (table["observed"] - table["upper"]).clip(lower=0),
    )
    table["alarm"] = below + above > 0
    table["score"] = (table["upper"] - table["lower"] + 40 * (below + above)) / table["size"]  # Winkler's, at 95%
    table["error"] = (table["median"] - table["observed"]).abs() / table["size"]
    return table


def changes_found(core: pd.DataFrame) -> float:
    """Scale the intervals until 5% are false alarms, then count the sums moved by ±10% that fall outside."""

    def reach(observed: pd.Series) -> pd.Series:
        half = np.where(observed > core["median"], core["upper"] - core["median"], core["median"] - core["lower"])
        return (observed - core["median"]) / half

    limit = reach(core["observed"]).abs().quantile(0.95)
    return ((reach(1.1 * core["observed"]) > limit).mean() + (reach(0.9 * core["observed"]) < -limit).mean()) / 2


def measures(table: pd.DataFrame) -> dict[str, str]:
    panels, core = table.groupby("panel"), table[table["group"] == "core"]
    return {
        "false alarms, core": f"{core['alarm'].mean():.1%}",
        "worst core panel": f"{core.groupby('panel')['alarm'].mean().max():.0%}",
        "stress": f"{table.loc[table['group'] == 'stress', 'alarm'].mean():.1%}",
        "interval score": f"{np.exp(np.log(panels['score'].mean()).mean()):.3f}",
        "median error": f"{np.exp(np.log(panels['error'].median()).mean()):.2%}",
        "10% changes found": f"{changes_found(core):.1%}",
    }


def plot_calibration(tables: dict[str, pd.DataFrame], path: Path) -> None:
    import altair as alt

    points = [
        {"who": name, "stated": level, "real": ((table["rank"].dropna() - 0.5).abs() <= level / 2).mean()}
        for name, table in tables.items()
        for level in LEVELS
    ]
    axis, scale = alt.Axis(format="%"), alt.Scale(domain=[0.4, 1])
    x = alt.X("stated:Q", title="Stated level", axis=axis, scale=scale)
    y = alt.Y("real:Q", title="Share of placebos covered", axis=axis, scale=scale)
    ideal = alt.Chart(pd.DataFrame({"stated": [0.4, 1], "real": [0.4, 1]})).mark_line(color="gray", strokeDash=[4, 4])
    ours = alt.Chart(pd.DataFrame(points)).mark_line(point=True).encode(x, y, alt.Color("who:N", title="Panels"))
    (ideal.encode(x, y) + ours).properties(width=320, height=320).save(path, ppi=144)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with placebos.csv, placebo_peers.csv and panels/")
    parser.add_argument("--plot", type=Path, help="where to save the calibration plot")
    arguments = parser.parse_args()
    tables = {}
    if folder := arguments.data:
        tables["reference"] = with_peers(analyse(listed(folder)), pd.read_csv(folder / "placebo_peers.csv"))
    for name, panels in SETS.items():
        tables[name] = with_peers(analyse(drawn(panels)), pd.read_csv(RECORDED))
    print_table(
        {"panels": name, "tool": peer} | measures(rows)
        for name, table in tables.items()
        for peer, rows in table.groupby("peer")
    )
    print_table(
        {"panel": panel, "set": name}
        | {
            f"{peer}: alarms, score": f"{rows.loc[rows['peer'] == peer, 'alarm'].mean():.0%}, "
            f"{rows.loc[rows['peer'] == peer, 'score'].mean():.2f}"
            for peer in ("Likelier", "boom_bsts", "boom")
        }
        for name, table in tables.items()
        for panel, rows in table.groupby("panel")
    )
    print(f"Chains that did not mix: {sum((table['mixed'].dropna() == 0).sum() for table in tables.values())}")
    if arguments.plot:
        plot_calibration(tables, arguments.plot)


if __name__ == "__main__":
    main()
