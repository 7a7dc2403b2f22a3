"""The peers, each as a function from (response, controls, rows to learn from, season) to draws of the later rows.

`python -m benchmarks.series.peers` records their answers on the held-out placebos.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.series.panels import HELD_OUT, drawn

RECORDED = Path(__file__).parent / "recorded" / "placebo_peers.csv"


def boom(data: pd.DataFrame, before: int, season: int, draws: int = 1000, impact_priors: bool = True) -> np.ndarray:
    """The engine of R's bsts, with the model and priors of R's CausalImpact or with bsts's defaults."""
    from BayesBoom import bsts, models, spikeslab

    sys.setrecursionlimit(10_000)  # its formula parser recurses for each control
    learnt = data.iloc[:before]
    scaled = ((data - learnt.mean()) / learnt.std().replace(0, 1)).reset_index(drop=True)
    scaled.columns = ["y", *(f"x{number}" for number in range(1, data.shape[1]))]
    past, y = scaled.iloc[:before], scaled["y"].to_numpy()[:before]
    model, level_prior, prior = bsts.Bsts(seed=1), None, None
    if impact_priors:
        level_prior = models.SdPrior(sigma_guess=0.01, sample_size=32, upper_limit=1.0)
        x = np.column_stack([np.ones(before), past.iloc[:, 1:]])
        prior = spikeslab.RegressionSpikeSlabPrior(
            x, y, expected_r2=0.8, prior_df=50, expected_model_size=min(3, x.shape[1])
        )
    model.add_state(bsts.LocalLevelStateModel(y, sigma_prior=level_prior))
    if season:
        model.add_state(bsts.SeasonalStateModel(y, nseasons=season))
    burn, terms = draws // 10, " + ".join(scaled.columns[1:])
    model.train(data=past, formula=f"y ~ {terms}", niter=draws + burn, prior=prior)
    return (
        _boom_forecast(model, scaled.iloc[before:, 1:].to_numpy(), burn, season) * learnt.iloc[:, 0].std()
        + learnt.iloc[:, 0].mean()
    )


def _boom_forecast(model, controls: np.ndarray, burn: int, season: int) -> np.ndarray:
    """Simulate ahead from the model's draws. In BayesBoom 0.2.2 its own `predict` raises when there is a regression."""
    rng, manager, states = np.random.default_rng(0), model._observation_model_manager, model._final_state[burn:]
    shape = len(states), len(controls)
    shocks = [np.ravel(each.sigma_draws)[burn:, None] * rng.standard_normal(shape) for each in model._state_models]
    paths = manager._coefficients[burn:].toarray() @ np.column_stack([np.ones(len(controls)), controls]).T
    paths += states[:, :1] + shocks[0].cumsum(axis=1) + manager._residual_sd[burn:, None] * rng.standard_normal(shape)
    recent = states[:, 1:]
    for t in range(len(controls) if season else 0):
        recent = np.column_stack([shocks[1][:, t] - recent.sum(axis=1), recent[:, :-1]])
        paths[:, t] += recent[:, 0]
    return paths


def boom_bsts(data: pd.DataFrame, before: int, season: int, draws: int = 1000) -> np.ndarray:
    return boom(data, before, season, draws, impact_priors=False)


def rust(data: pd.DataFrame, before: int, season: int, draws: int = 1000):
    """bsts-causalimpact's result. `niter` is the number that it keeps, after `nwarmup` more."""
    from causal_impact import CausalImpact

    options = {"niter": draws, "nwarmup": draws // 10} | ({"nseasons": season} if season else {})
    return CausalImpact(data, [data.index[0], data.index[before - 1]], [data.index[before], data.index[-1]], options)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    RECORDED.parent.mkdir(exist_ok=True)
    rows = []
    for case in drawn(HELD_OUT):
        for peer in (boom, boom_bsts):
            sums = peer(case.data, case.before, case.season, 500).sum(axis=1)
            rows.append([case.panel, case.number, peer.__name__, *np.quantile(sums, [0.025, 0.5, 0.975])])
        table = pd.DataFrame(rows, columns=["panel", "case", "peer", "lower", "median", "upper"])
        table.to_csv(RECORDED, index=False, float_format="%.6g")


if __name__ == "__main__":
    main()
