import numpy as np
from scipy.spatial.distance import cdist

from likelier import Choice, Float, Int
from likelier.bo.space import Space
from likelier.bo.tpe import parzen
from likelier.bo.tpe.parzen import Parzen

MIXED = Space({"x": Float(0, 1), "k": Int(1, 9), "c": Choice(["a", "b", "c"]), "y": Float(1e-3, 1, log=True)})


def test_the_score_is_the_ratio_of_two_kernel_sums():
    rng = np.random.default_rng(0)
    ranked, candidates, pending = (MIXED.sample(count, rng) for count in (40, 30, 3))
    model = Parzen(MIXED, ranked, 5, 40, rng)

    trials, ranges = np.vstack([ranked, pending]), [0, 1, 3]
    widths = parzen.WIDTH * (4 / 6) ** parzen.WIDTH_GROWTH * model._spread[ranges]
    distances = cdist(candidates[:, ranges], trials[:, ranges], "seuclidean", V=widths**2)
    kernels = np.exp(-(distances**2) / 2 - parzen.OTHER_CHOICE * (candidates[:, 2, None] != trials[:, 2]))
    weights = (np.log(6 / np.arange(1, 6)) / np.log(6)) ** parzen.WEIGHT_POWER
    good = kernels[:, :5] @ weights + parzen.PRIOR_WEIGHT * parzen.PRIOR_SHARE / 43**0.5
    expected = good / (kernels.sum(axis=1) + parzen.PRIOR_WEIGHT)
    np.testing.assert_allclose(model.good_share(candidates, pending), expected, rtol=1e-4)


def test_candidates_keep_to_where_the_good_trials_agree_and_roam_where_they_do_not():
    rng, space = np.random.default_rng(0), Space({"x": Float(0, 1), "y": Float(0, 1)})
    ranked = space.sample(100, rng)
    ranked[:8, 0] = 0.2
    candidates, _ = Parzen(space, ranked, 8, 100, rng).draw(2000, rng)
    low, high = np.quantile(candidates, [0.25, 0.75], axis=0)
    assert 0.15 < low[0] < high[0] < 0.25
    assert high[1] - low[1] > 0.3


def test_a_parameter_that_the_good_trials_lack_learns_from_the_best_that_have_it():
    rng, space = np.random.default_rng(0), Space({"c": Choice(["a", "b"]), "x": Float(0, 1, when={"c": "b"})})
    rows = [{"c": "a"}] * 8 + [{"c": "b", "x": 0.9}] * 4 + [{"c": "b", "x": 0.1}] * 20
    candidates, _ = Parzen(space, space.encode(rows), 4, 32, rng).draw(2000, rng)
    assert abs(np.nanmedian(candidates[:, 1]) - 0.9) < 0.03
