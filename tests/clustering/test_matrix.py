"""A matrix in a scratch file."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from pipeline import InputError, matrix
from pipeline.clustering.kernels.centroids import nearest_centroid
from pipeline.engines.duck import DuckDB
from pipeline.progress import Progress
from pipeline.sources.shapes.features import allocate


def test_a_few_far_apart_points_of_a_wide_matrix_take_little_memory(tmp_path):
    values, wanted = np.random.default_rng(0).random((500, 4_000)), [3_999, 0, 17]
    on_disk = matrix.empty(*values.shape, tmp_path)
    on_disk[:, 0:4_000] = values
    tracemalloc.start()
    taken, peak = on_disk.take(wanted, axis=1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (taken == values[:, wanted]).all() and peak < values.nbytes / 20


def test_points_from_several_reads_come_in_the_order_asked(tmp_path):
    random = np.random.default_rng(0)
    values, wanted = random.random((3, 5_000)), random.integers(5_000, size=300)
    on_disk = replace(matrix.empty(*values.shape, tmp_path), points_per_read=1_000)
    on_disk[:, 0:5_000] = values
    assert (on_disk.take(wanted, axis=1) == values[:, wanted]).all()


def test_several_blocks_on_disk_get_the_same_nearest_centroids(tmp_path):
    values = np.random.default_rng(0).random((2, 21_000))
    on_disk = matrix.empty(*values.shape, tmp_path)
    on_disk[:, 0:21_000] = values
    np.testing.assert_array_equal(nearest_centroid(on_disk, values[:, :100]), nearest_centroid(values, values[:, :100]))


def test_features_go_to_disk_only_if_their_copies_do_not_fit(tmp_path):
    engine = DuckDB(tmp_path, Progress(quiet=True))
    engine.limit(200_000_000, None)
    assert isinstance(allocate(engine, 2, 270_000, copies=1, may_use_disk=True), np.ndarray)
    assert isinstance(allocate(engine, 2, 270_000, copies=3, may_use_disk=True), matrix.DiskMatrix)
    with pytest.raises(InputError, match="need 67 MB of memory; there is room for 60 MB"):
        allocate(engine, 2, 270_000, copies=3, may_use_disk=False)
