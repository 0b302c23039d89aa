"""A matrix in a scratch file."""

import tracemalloc

import numpy as np

from pipeline import matrix


def test_a_few_far_apart_points_of_a_wide_matrix_take_little_memory(tmp_path):
    values, wanted = np.random.default_rng(0).random((500, 4_000)), [3_999, 0, 17]
    spooled = matrix.empty(*values.shape, tmp_path)
    spooled[:, 0:4_000] = values
    tracemalloc.start()
    taken, peak = spooled.take(wanted, axis=1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (taken == values[:, wanted]).all() and peak < values.nbytes / 20
