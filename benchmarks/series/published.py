"""Two published analyses: the Nile's variances, and nowcasts of unemployment claims from search terms."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.series.tables import print_table
from likelier.bsts import Level, Model
from likelier.bsts.model import DEFAULT

WEEKS = 104


def nile(data: pd.DataFrame) -> None:
    posterior = Model([Level()], scale="linear").fit(data, "flow", draws=4000).to_arviz().posterior
    print_table(
        {"variance": name, "Durbin and Koopman": f"{published:,.0f}"}
        | {
            title: f"{np.quantile(posterior[f'{name}_sd'] ** 2, share):,.0f}"
            for title, share in [("median", 0.5), ("2.5%", 0.025), ("97.5%", 0.975)]
        }
        for name, published in (("noise", 15_099), ("level", 1_469.1))
    )


def nowcast_errors(data: pd.DataFrame) -> np.ndarray:
    """Each of the last weeks is predicted before its claims are seen, and then taken in."""
    fit, errors = DEFAULT.fit(data[:-WEEKS], "iclaimsNSA"), []
    for row in range(len(data) - WEEKS, len(data)):
        week = data[row : row + 1]
        nowcast = fit.update(week.assign(iclaimsNSA=np.nan)).forecast(1).series["expected"]
        errors.append((nowcast - week["iclaimsNSA"]).item())
        fit.update(week)
    return np.array(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="a folder with studies/nile.csv and studies/iclaims.csv"
    )
    folder = parser.parse_args().data / "studies"
    nile(pd.read_csv(folder / "nile.csv", index_col=0, parse_dates=True))
    claims = pd.read_csv(folder / "iclaims.csv", index_col=0, parse_dates=True)
    results = {"with search terms": nowcast_errors(claims), "without": nowcast_errors(claims[["iclaimsNSA"]])}
    print_table(
        {
            "nowcasts": name,
            "mean absolute error": f"{np.abs(errors).mean():.3f}",
            "root mean square": f"{np.sqrt(np.mean(errors**2)):.3f}",
        }
        for name, errors in results.items()
    )


if __name__ == "__main__":
    main()
