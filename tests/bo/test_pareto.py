from itertools import product

import numpy as np
import pytest

from likelier.bo.pareto import hypervolume, nondominated, open_boxes


@pytest.mark.parametrize("objectives", [1, 2, 3, 5])
@pytest.mark.parametrize("rows", [0, 1, 700])
def test_the_front_is_the_rows_that_no_other_row_beats(objectives, rows):
    values = np.random.default_rng(objectives).integers(0, 12, (rows, objectives)).astype(float)
    values[:, -1] -= values[:, :-1].sum(axis=1)  # a trade-off, with ties and repeats
    beaten = ((values <= values[:, None]).all(axis=2) & (values < values[:, None]).any(axis=2)).any(axis=1)
    assert nondominated(values).tolist() == (~beaten).tolist()


def test_a_row_with_a_missing_value_is_not_on_the_front():
    assert nondominated(np.array([[0, np.nan], [1, 1], [np.nan, np.nan]])).tolist() == [False, True, False]


@pytest.mark.parametrize("objectives", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(5))
def test_boxes_and_hypervolume_agree_with_counting_cells(objectives, seed):
    values = np.random.default_rng(seed).integers(0, 8, (4 * seed**2, objectives)).astype(float)
    reference = np.full(objectives, 6.0)
    cells = np.array(list(product(np.arange(-0.5, 6), repeat=objectives)))[:, None]
    dominated = (values < cells).all(axis=2).any(axis=1)
    lower, upper = open_boxes(values, reference)
    assert ((lower < cells) & (cells < upper)).all(axis=2).sum(axis=1).tolist() == (~dominated).tolist()
    assert hypervolume(values, reference) == dominated.sum()
